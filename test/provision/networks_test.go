package provision

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func reaches(t *testing.T, h *host, from, to string, want bool) {
	t.Helper()
	patience := 2
	if want {
		patience = 30
	}
	result := h.inside(from, fmt.Sprintf("timeout %d wget -qO- %s", patience, to))
	// A name that does not resolve, or a container that is not there, proves nothing.
	if blocked := result.Status == 143; want && result.Status != 0 || !want && !blocked {
		t.Fatalf("%s reaching %s: status %d, want success to be %t\n%s", from, to, result.Status, want, result.Output())
	}
}

func testOverlay(t *testing.T, site *site) {
	one, two := newHost(t, "one", "containerd"), newHost(t, "two", "containerd")
	s := site.scope(t, one, two)
	stack := func(more string) {
		s.object("MultiTierDeployment", "stack", deployment("one, two", "{name: wide, type: overlay, subnet: 10.10.0.0/24, allow_inbound: true}", "", "",
			server("left", "one", "left", "")+", "+server("right", "two", "right", "")+more))
	}
	stack("")
	expect(t, s.apply(), 0)
	reaches(t, one, "left", "right", true)

	s.object("NetworkPolicy", "shut", "{name: shut, action: deny, source: left, destination: right}")
	expect(t, s.apply(), 0)
	reaches(t, one, "left", "right", false)
	reaches(t, two, "right", "left", true)
	s.object("NetworkPolicy", "open", `{name: open, action: allow, protocol: tcp, port_range: "80-81", destination: right, priority: 200}`)
	s.object("NetworkPolicy", "all", "{name: all, action: deny, priority: 1}")
	s.object("NetworkPolicy", "note", "{name: note, action: log, priority: 300}")
	expect(t, s.apply(), 0)
	reaches(t, one, "left", "right", true)
	reaches(t, two, "right", "left", false)
	expect(t, two.try("nft list ruleset"), 0, `counter packets [1-9].* log prefix "davit note: "`)
	for _, policy := range []string{"shut", "open", "all", "note"} {
		must(t, os.Remove(filepath.Join(s.dir, policy+".yaml")))
	}
	expect(t, s.apply(), 0)

	two.run(t, `nft 'add table inet cut; add chain inet cut in { type filter hook input priority -1; }; add rule inet cut in tcp dport 22 reject with tcp reset'`)
	stack(", " + server("near", "one", "near", "expose_ports: [{container: 80}]") + ", " + server("far", "two", "far", ""))
	expect(t, s.apply("--no-wait"), 0)
	eventually(t, "the other host converges", func() bool { page, _ := one.page(80, time.Second); return page == "near" })
	eventually(t, "the lost host's container says why it waits", func() bool {
		return strings.Contains(s.get("containers", `{.items[?(@.spec.name=="far")].status.conditions[0].message}`), "cannot reach two")
	})
	two.run(t, "nft delete table inet cut")
	expect(t, s.apply(), 0)
	expect(t, two.try("ctr containers ls -q | wc -l"), 0, "^2\n")
	reaches(t, two, "far", "near", true)
	s.delete()
	one.requireClean(t)
	two.requireClean(t)
}

func testIsolation(t *testing.T, site *site) {
	h := newHost(t, "one", "containerd")
	h.run(t, "echo 1 >/proc/sys/net/ipv6/conf/all/forwarding")
	h.run(t, "[ ! -e /etc/protocols ] || mount --bind /dev/null /etc/protocols") // a minimal image has none
	outside := &http.Server{Addr: labAddress + ":8000", Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
	go func() { _ = outside.ListenAndServe() }()
	defer outside.Close()
	s := site.scope(t, h)
	stack := func(rules string) {
		s.object("MultiTierDeployment", "stack", deployment("one",
			`{name: front, subnet: 10.10.0.0/24, allow_inbound: true, bandwidth_limit_mbps: 8}, {name: six, subnet: "fd00:10::/64"},
  {name: back, subnet: 10.11.0.0/24, allow_outbound: false, rules: [`+rules+`]}, {name: lan, type: host, subnet: 10.200.0.0/24}`, "", "",
			strings.Join([]string{
				server("web", "one", "web", "networks: [front, six], expose_ports: [{container: 80, host: 8080}]"),
				server("db", "one", "db", "networks: [back], expose_ports: [{container: 80, host: 8081}, {container: 80, host: 53}]"),
				server("modern", "one", "modern", "networks: [six]"),
				server("native", "one", "native", "networks: [lan], expose_ports: [{container: 80}]"),
			}, ", ")))
	}
	s.object("NestedProvisioningPolicy", "policy", "{enable_ipv6: true}")
	stack("")
	expect(t, s.apply(), 0)
	h.requirePage(t, 8080, "web")
	for _, port := range []int{8081, 80} {
		if page, err := h.page(port, 2*time.Second); err == nil {
			t.Errorf("port %d gave %q to the outside, without allow_inbound", port, page)
		}
	}
	expect(t, h.try("busybox wget -qO- 127.0.0.1:8081; busybox wget -qO- 127.0.0.1"), 0, "db\nnative")
	expect(t, h.try("busybox wget -qO- 127.0.0.1:53; busybox wget -qO- 127.0.0.53:53"), 1, "db\n", "refused") // systemd-resolved's address
	expect(t, h.inside("native", "grep ' /etc/hosts ' /proc/self/mountinfo | tail -n 1"), 0, "/davit/[0-9a-f]+/hosts/")
	reaches(t, h, "web", "modern", true)
	reaches(t, h, "web", h.address+":8080", true)
	reaches(t, h, "web", labAddress+":8000", true)
	reaches(t, h, "db", labAddress+":8000", false)
	reaches(t, h, "web", "db", false)

	// The limit is a ceiling, so the best of a few tries is the measure that a busy machine spoils least.
	expect(t, h.inside("web", "head -c 3000000 /dev/zero >/www/big"), 0)
	best := 0.0
	for try := 0; try < 5 && best < 6.4; try++ {
		began := time.Now()
		response, err := http.Get("http://" + h.address + ":8080/big")
		must(t, err)
		size, err := io.Copy(io.Discard, response.Body)
		must(t, err)
		must(t, response.Body.Close())
		best = max(best, float64(size)*8/1e6/time.Since(began).Seconds())
	}
	t.Logf("%.2f Mbit/s under a limit of 8", best)
	if best < 6.4 || best > 9.6 {
		t.Error("that is not within 20%")
	}

	stack(`{direction: inbound, source: front, protocol: tcp, port_range: "80"}, {protocol: icmp}`)
	expect(t, s.apply(), 0)
	reaches(t, h, "web", "db", true)
	reaches(t, h, "db", "web", false)
	s.object("NestedProvisioningPolicy", "policy", "{enable_ipv6: true, enable_network_isolation: false}")
	expect(t, s.apply(), 0)
	eventually(t, "the networks are open to each other", func() bool { return h.inside("db", "timeout 2 wget -qO- web").Status == 0 })
	reaches(t, h, "db", labAddress+":8000", false)
	s.delete()
	h.requireClean(t)
}

func testTunnelsOnly(t *testing.T, site *site) {
	one, two := newHost(t, "one", "containerd"), newHost(t, "two", "containerd")
	s := site.scope(t, one, two)
	s.object("MultiTierDeployment", "stack", deployment("one, two", openNetwork, "", "",
		server("left", "one", "left", "")+", "+server("right", "two", "right", "expose_ports: [{container: 80}]")))
	expect(t, s.apply(), 0)
	reaches(t, one, "left", two.address, true)

	s.object("NestedProvisioningPolicy", "policy", "{require_auth_between_tiers: true}")
	expect(t, s.apply(), 0)
	for _, h := range []*host{one, two} {
		eventually(t, "the firewall has the policy", func() bool { return strings.Contains(h.run(t, "nft list ruleset"), "other_hosts") })
	}
	reaches(t, one, "left", two.address, false)
	expect(t, one.try(`busybox wget -qO- "$1"`, two.address), 1, "refused")
	two.requirePage(t, 80, "right")
	s.delete()
	one.requireClean(t)
	two.requireClean(t)
}
