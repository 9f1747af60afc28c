package provision

import (
	"context"
	"fmt"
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

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var answers []string
	var client sync.WaitGroup
	client.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			page, err := h.page(port, 30*time.Second)
			if err != nil {
				page = err.Error()
			}
			answers = append(answers, page)
		}
	})
	release("2", "two")
	expect(t, s.apply(), 0)
	release("3", "broken")
	expect(t, s.apply(), 1, "the health check fails: GET /missing: status 404")
	if version := s.get("mtd", "{.items[0].status.version}"); version != "2" {
		t.Errorf("the status has version %q, want 2", version)
	}
	release("2", "two")
	expect(t, s.apply(), 0)
	stop()
	client.Wait()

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
