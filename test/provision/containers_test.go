package provision

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestHosts shares one server between cases that each have hosts of their own.
func TestHosts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for name, test := range map[string]func(*testing.T, *site){
		"runtimes": testRuntimes, "causes": testCauses, "rollouts": testRollouts, "overlay": testOverlay,
		"isolation": testIsolation, "snapshots": testSnapshots, "cloud": testCloudVolume, "reboot": testReboot,
		"hand-over": testHandOver, "directory snapshots": testDirectorySnapshots, "tunnels only": testTunnelsOnly, "plain host": testPlainHost,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

func deployment(hosts, networks, volumes, vms, containers string) string {
	// Checking an emulated guest every second would take much of its time.
	interval := 1
	if vms != "" {
		interval = 30
	}
	return fmt.Sprintf("name: stack\nhealth_check_interval: %d\nparent_vms: [%s]\nnetworks: [%s]\nvolumes: [%s]\nnested_vms: [%s]\ncontainers: [%s]\n", interval, hosts, networks, volumes, vms, containers)
}

const openNetwork = "{name: app, subnet: 10.10.0.0/24, allow_inbound: true}"

func testRuntimes(t *testing.T, site *site) {
	h := newHost(t, "one", "containerd", "docker", "podman")
	s := site.scope(t, h)
	const text = `it's "$(touch /pwned)" <a> --rm`
	const report = `cd /www; { echo "$TEXT"; cat /data/note /sys/class/net/eth0/mtu /etc/resolv.conf; grep NoNewPrivs /proc/self/status | tr -d '\t'
		printf %s "$ftp_proxy"; ls /tmp; df -m /tmp | awk 'NR==2 {print $2}'; cat /sys/fs/cgroup/memory/memory.limit_in_bytes /sys/fs/cgroup/memory.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us
		cut -d' ' -f1 /sys/fs/cgroup/cpu.max; touch /data/x || echo read-only; mknod /tmp/n c 1 3 || echo hardened; } >index.html 2>/dev/null; httpd -f`
	shared := filepath.Join(h.dir, "it's $shared")
	must(t, os.Mkdir(shared, 0o755))
	must(t, os.WriteFile(filepath.Join(shared, "note"), []byte("a note\n"), 0o644))
	runtimes := []string{"containerd", "docker", "podman"}
	var containers []string
	for i, runtime := range runtimes {
		containers = append(containers, fmt.Sprintf(`{name: On-%[1]s, runtime: %[1]s, parent_vm: one, image: localhost/tool, tag: "1", memory_mb: 64, cpu_millicores: 500, tmpfs: 8,
  expose_ports: [{container: 80, host: %[2]d}], volumes: [{name: shared, readonly: "true"}], environment: {TEXT: %[3]q, RUN: %[4]q},
  health_check: {command: "wget -qO- 127.0.0.1", timeout: 1m, interval: 1m, start_period: 3m}}`, runtime, 8080+i, text, report))
	}
	s.object("MultiTierDeployment", "stack", deployment("one", "{name: app, subnet: 10.10.0.0/24, allow_inbound: true, mtu: 1400, dns_servers: [10.200.0.1]}",
		fmt.Sprintf("{name: shared, type: host, path: %q, mount_path: /data}", shared), "", strings.Join(containers, ", ")))
	expect(t, s.apply(), 0)
	for i, runtime := range runtimes {
		page, err := h.page(8080+i, 30*time.Second)
		limits := "67108864\n50000\n"
		if runtime == "containerd" {
			limits = "" // it mounts no control groups in a container
		}
		if want := text + "\na note\n1400\nnameserver 10.200.0.1\nNoNewPrivs:1\n8\n" + limits + "read-only\nhardened"; page != want {
			t.Errorf("%s serves %q, %v; want %q", runtime, page, err, want)
		}
	}
	expect(t, h.try(`ctr containers info "$(ctr containers ls -q)"`), 0, `"limit": 67108864`, `"quota": 50000`)
	if got := s.get("mtd", "{.items[0].status.unenforced}"); !strings.Contains(got, "disk_gb") {
		t.Errorf("the status does not own up to disk_gb: %s", got)
	}

	const processes = `pgrep -x httpd | sort; nft -a list ruleset | grep 'table inet davit'`
	before := h.run(t, processes)
	expect(t, s.apply(), 0)
	if after := h.run(t, processes); after != before {
		t.Errorf("an unchanged apply changed the host from\n%s\nto\n%s", before, after)
	}

	h.run(t, `ctr tasks kill -s KILL "$(ctr containers ls -q)"; docker rm -fv $(docker ps -q); podman kill --all
		ip link del "$(ls /sys/class/net | grep ^dv)"; nft delete table inet "$(nft list tables | grep -o 'davit_.*')"`)
	for i, runtime := range runtimes {
		eventually(t, runtime+" serves again", func() bool { page, _ := h.page(8080+i, time.Second); return strings.HasPrefix(page, text) })
	}

	eventually(t, "all is ready again", func() bool { return s.get("mtd", "{.items[0].status.conditions[0].status}") == "True" })
	h.run(t, `docker stop "$(docker ps --format '{{.Names}}' | grep -v -e -net)"`)
	eventually(t, "a stop by hand is respected", func() bool {
		return strings.Contains(s.get("mtd", "{.items[0].status.conditions[0].message}"), "stopped by hand")
	})

	h.run(t, `ip link add foreign type bridge; nft add table inet foreign; docker create --name foreign localhost/tool:1`)
	s.delete()
	h.run(t, `ip link del foreign; nft delete table inet foreign; docker rm -v foreign; test -e "$1/note"`, shared)
	h.requireClean(t)
}

func testCauses(t *testing.T, site *site) {
	h := newHost(t, "one", "containerd")
	h.images = append(h.images, map[string]string{"name": "localhost/forged:1", "path": h.images[0]["path"], "sha256": strings.Repeat("0", 64)})
	container := func(fields string) string {
		return deployment("one", "", "", "", `{name: web, parent_vm: one, tag: "1", `+fields+"}")
	}
	for _, c := range []struct{ spec, cause string }{
		{container(`image: localhost/tool, restart_policy: "no", environment: {RUN: "echo no database; exit 3"}`), `(?s)container web .*exited with status 3.*no database`},
		{container("image: localhost/forged"), "has the SHA-256 [0-9a-f]+, not 0000"},
		{deployment("one", "{name: lan, type: host, subnet: 10.99.0.0/24}", "", "", ""), "one has no address in 10.99.0.0/24"},
		{deployment("one", "", "{name: d, type: nfs, host: 10.200.0.1, path: /d, mount_path: /d}", "", ""), "one lacks the program mount.nfs"},
	} {
		if _, err := os.Stat("/sbin/mount.nfs"); err == nil && strings.Contains(c.cause, "nfs") {
			h.run(t, `mount --bind /etc/resolv.conf /sbin/mount.nfs`)
		}
		s := site.scope(t, h)
		s.object("MultiTierDeployment", "stack", c.spec)
		expect(t, s.apply(), 1, c.cause)
		s.delete()
	}
	h.requireClean(t)

	s := site.scope(t)
	s.write("one.yaml", strings.Replace(h.manifest(), strings.Fields(h.read("host_key.pub"))[1], strings.Fields(h.read("key.pub"))[1], 1))
	s.object("MultiTierDeployment", "stack", deployment("one", openNetwork, "", "", ""))
	expect(t, s.apply(), 1, "the host key of one is SHA256:.*, not the pinned")
	s.delete()
	expect(t, s.apply(), 1)
	// Mending the Host alone is enough.
	s.write("one.yaml", h.manifest())
	expect(t, s.apply(), 0)
	s.delete()
	s = site.scope(t)
	s.object("Host", "here", "local: true")
	expect(t, s.apply(), 1, "without --allow-local-host")

	// What another client stores is checked again.
	s = site.scope(t)
	s.object("MultiTierDeployment", "stack", deployment("one", "", "", "", "{name: web, image: web, parent_vm: nowhere}"))
	expect(t, site.kubectl("apply", "-n", s.name, "-f", s.dir), 0)
	eventually(t, "the controller refuses it", func() bool {
		return strings.Contains(s.get("mtd", `{.items[0].status.conditions[?(@.type=="Stalled")].message}`), `spec.containers[0].parent_vm: "nowhere"`)
	})
}

// testPlainHost has a login that is not root, an image at a URL, and a runtime that starts after sshd.
func testPlainHost(t *testing.T, site *site) {
	h := newHost(t, "one", "sudo")
	archive := h.images[0]["path"]
	listener, err := net.Listen("tcp", labAddress+":0")
	must(t, err)
	defer listener.Close()
	go func() { _ = http.Serve(listener, http.FileServer(http.Dir(filepath.Dir(archive)))) }()
	delete(h.images[0], "path")
	h.images[0]["url"] = fmt.Sprintf("http://%s/%s", listener.Addr(), filepath.Base(archive))
	s := site.scope(t)
	s.write("one.yaml", strings.Replace(h.manifest(), "ssh: {", "ssh: {user: deploy, ", 1))
	s.object("MultiTierDeployment", "stack", deployment("one", openNetwork, "", "", server("web", "one", "hello", "disk_gb: 1")))
	expect(t, s.apply("--no-wait"), 0)
	s.awaitCondition("containers", "^Starting: (?s).*containerd on one does not answer yet")
	h.run(t, "containerd --config /run/containerd.toml >/dev/null 2>&1 &")
	expect(t, s.apply(), 0)
	expect(t, h.try("cat /var/log/sshd.log"), 0, "Accepted publickey for deploy")

	// disk_gb holds, and what was written outlasts a restart.
	expect(t, h.inside("web", "fallocate -l 700M /small && ! fallocate -l 700M /large; status=$?; rm /large; exit $status"), 0, "No space left")
	h.run(t, `ctr tasks kill -s KILL "$(ctr containers ls -q)"`)
	eventually(t, "it runs again with its files", func() bool { return h.inside("web", "test -s /small").Status == 0 })
	s.delete()
	h.requireClean(t)
}

// testReboot plays the part of systemd, with the units that davit wrote, while the server cannot get in.
func testReboot(t *testing.T, site *site) {
	h := newHost(t, "one", "containerd")
	h.run(t, "mkdir -p /run/systemd/system")
	s := site.scope(t, h)
	s.object("MultiTierDeployment", "stack", deployment("one", openNetwork, "{name: data, size_gb: 1, mount_path: /www}", "",
		server("early", "one", "early", "auto_start: true, volumes: [{name: data}], expose_ports: [{container: 80, host: 8080}]")+", "+
			server("late", "one", "late", "expose_ports: [{container: 80, host: 8081}]")))
	expect(t, s.apply(), 0)
	keys := h.read("authorized_keys")
	must(t, os.Remove(filepath.Join(h.dir, "authorized_keys")))
	h.stop()
	h.start()
	h.run(t, `mkdir -p /run/systemd/system; cd /etc/systemd/system/multi-user.target.wants
		for unit in networks containers; do sed -n 's/\$\$/$/g; s/^ExecStart=//p' davit-$unit.service | sh >/dev/null; done`)
	eventually(t, "the host has started the container", func() bool { page, _ := h.page(8080, time.Second); return page == "early" })
	expect(t, h.try(`ctr tasks ls -q | grep -c -e -late-`), 1, "^0")

	must(t, os.WriteFile(filepath.Join(h.dir, "authorized_keys"), []byte(keys), 0o600))
	eventually(t, "the server has started the other", func() bool { page, _ := h.page(8081, time.Second); return page == "late" })
	s.delete()
	h.requireClean(t)
}

func TestKilledServerAndLocalHost(t *testing.T) {
	t.Parallel()
	site := newSite(t, "--allow-local-host")
	h := newHost(t, "one", "containerd")
	s := site.scope(t, h)
	s.object("MultiTierDeployment", "stack", deployment("one", openNetwork, "", "", server("web", "one", "hello", "expose_ports: [{container: 80}]"))+"replicas: 3")
	expect(t, s.apply("--no-wait"), 0)
	eventually(t, "the work has begun", func() bool { return h.run(t, "ip netns") != "" })
	site.kill()
	site.start()
	expect(t, s.apply(), 0)
	h.requirePage(t, 80, "hello")
	expect(t, h.try("ctr containers ls -q | wc -l"), 0, "^3\n")
	s.delete()
	h.requireClean(t)

	s = site.scope(t)
	s.object("Host", "here", "local: true")
	s.object("MultiTierDeployment", "stack", deployment("here", openNetwork, "", "", ""))
	expect(t, s.apply(), 0)
	if sh(t, "ip -o address show to 10.10.0.1") == "" {
		t.Error("the server's own machine has no bridge")
	}
	s.delete()
	if left := sh(t, "ip -o address show to 10.10.0.1; nft list tables"); left != "" {
		t.Errorf("left on the server's own machine: %s", left)
	}
}
