package provision

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func testRollouts(t *testing.T, site *site) {
	h := newHost(t, "one", "containerd")
	var cases sync.WaitGroup
	for i, strategy := range []string{"rolling", "blue_green", "canary"} {
		cases.Go(func() { t.Run(strategy, func(t *testing.T) { testStrategy(t, site.scope(t, h), h, strategy, i) }) })
	}
	cases.Wait()
	h.requireClean(t)
}

func testStrategy(t *testing.T, s *scope, h *host, strategy string, number int) {
	port := 8080 + number
	release := func(version, text string) {
		container := server("web", "one", text, fmt.Sprintf("expose_ports: [{container: 80, host: %d}]", port))
		if version == "3" {
			container = strings.Replace(container, "path: /, start_period: 2m", "path: /missing, start_period: 2s", 1)
		}
		s.object("MultiTierDeployment", "stack", deployment("one", fmt.Sprintf("{name: app, subnet: 10.10.%d.0/24, allow_inbound: true}", number), "", "", container)+
			fmt.Sprintf("replicas: 2\nstrategy: %s\nversion: %q", strategy, version))
	}
	release("1", "one")
	expect(t, s.apply(), 0)

	stop := h.requestSteadily(t, port)
	release("2", "two")
	expect(t, s.apply(), 0)
	release("3", "broken")
	expect(t, s.apply(), 1, "the health check fails: GET /missing: status 404")
	if version := s.get("mtd", "{.items[0].status.version}"); version != "2" {
		t.Errorf("the status has version %q, want 2", version)
	}
	release("2", "two")
	expect(t, s.apply(), 0)
	answers := stop()
	expect(t, s.davit("history", "--name", s.name), 0, "stack 1", "stack 2", "stack 3")

	switches := 0
	for i, answer := range answers {
		if answer != "one" && answer != "two" {
			t.Fatalf("request %d of %d got %q", i, len(answers), answer)
		}
		if i > 0 && answer != answers[i-1] {
			switches++
		}
	}
	t.Logf("%d requests, none failed; the version changed %d times", len(answers), switches)
	if answers[len(answers)-1] != "two" || strategy == "blue_green" && switches != 1 || strategy == "canary" && switches < 2 {
		t.Errorf("that is not how %s serves: %v", strategy, answers)
	}
	s.delete()
}

// requestSteadily fetches a page until stop is called, which returns each answer or error.
func (h *host) requestSteadily(t *testing.T, port int) (stop func() []string) {
	ctx, cancel := context.WithCancel(t.Context())
	var answers []string
	var client sync.WaitGroup
	client.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			page, err := h.page(port, 2*time.Minute)
			if err != nil {
				page = err.Error()
			}
			answers = append(answers, page)
		}
	})
	return func() []string {
		cancel()
		client.Wait()
		return answers
	}
}

// sendSteadily sends UDP from one socket until the test ends.
func (h *host) sendSteadily(t *testing.T, port int) {
	conn, err := net.Dial("udp", net.JoinHostPort(h.address, strconv.Itoa(port)))
	must(t, err)
	go func() {
		defer conn.Close()
		for ; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			_, _ = conn.Write([]byte("hello")) // nothing listens
		}
	}()
}

// testHandOver upgrades the only writer of a volume, which notes there when it starts and stops.
func testHandOver(t *testing.T, site *site) {
	h := newHost(t, "one", "containerd")
	s := site.scope(t, h)
	release := func(version, then string) {
		run := fmt.Sprintf(`echo start %[1]s >>/data/log; echo %[1]s >/www/index.html; %[2]s
			httpd -h /www; while :; do echo %[1]s >>/data/log; sleep 0.2; done`, version, then)
		s.object("MultiTierDeployment", "stack", deployment("one", openNetwork, "{name: data, size_gb: 1, mount_path: /data}", "",
			fmt.Sprintf(`{name: web, parent_vm: one, image: localhost/tool, tag: "1", volumes: [{name: data}], expose_ports: [{container: 80}, {container: 514, udp: 1}],
  health_check: {port: "80", start_period: 2m}, environment: {RUN: %q}}`, run)))
	}
	release("one", "")
	expect(t, s.apply(), 0)
	stop := h.requestSteadily(t, 80)
	h.sendSteadily(t, 514)
	release("two", "grep -q one /data/log || exit 1")
	expect(t, s.apply(), 0)
	h.requirePage(t, 80, "two")
	eventually(t, "a flow of UDP follows to the new version", func() bool {
		return h.inside("web", `awk '/^Udp: [0-9]/ {exit !$3}' /proc/net/snmp`).Status == 0 // counts packets to a closed port
	})
	release("bad", "rm /data/log; exit 3")
	expect(t, s.apply(), 1, "-trial/0.*exited with status 3")
	h.requirePage(t, 80, "two")
	if answers := slices.Compact(stop()); !slices.Equal(answers, []string{"one", "two"}) {
		t.Errorf("the requests got %q", answers)
	}
	expect(t, h.try("uniq /var/lib/davit/*/mounts/data/log"), 0, "^start one\none\nstart two\ntwo\n$")
	s.delete()
	h.requireClean(t)
}
