package wait_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/internal/testkit"
)

// The graces: one that a test can sit out, and one that it would time out on.
const (
	brief   = "2s"
	endless = "1h"
)

type scenarios map[string]func(space)

// TestScenarios runs everything at once on one node, since most of it is waiting.
func TestScenarios(t *testing.T) {
	bed := startBed(t)
	bed.put(gadgetCRD, read(bed, testkit.Shared(t, "corpus", "seeds", "flux", "crd-v1alpha2.yaml")),
		read(bed, testkit.Shared(t, "corpus", "seeds", "restate", "restateclusters.yaml")))
	all := scenarios{}
	for _, group := range []scenarios{sharedScenarios(bed), installs(), updates(), operators(), access()} {
		maps.Copy(all, group)
	}
	// These depend on how soon a crash is reported, so they have the node to themselves.
	alone := []string{"crash-loop", "crash-after-a-second", "crash-after-four-seconds", "update-crashes"}
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return slices.Contains(alone, name) })
	for _, names := range [][]string{alone, rest} {
		var running errgroup.Group
		running.SetLimit(20)
		for _, name := range names {
			running.Go(func() error {
				t.Run(name, func(t *testing.T) {
					s := bed.within(t, name)
					defer s.clear()
					all[name](s)
				})
				return nil
			})
		}
		bed.must(running.Wait())
	}
}

func read(s space, path string) string {
	data, err := os.ReadFile(path)
	s.must(err)
	return string(data)
}

func sharedScenarios(bed space) scenarios {
	paths, _ := filepath.Glob(filepath.Join(testkit.Shared(bed.T, "scenarios"), "*.yaml"))
	if len(paths) == 0 {
		bed.Fatal("no scenarios")
	}
	all := scenarios{}
	for _, path := range paths {
		expect := regexp.MustCompile(`^# expect: (ready|failed|waiting)(?: /(.*)/)?\n`).FindStringSubmatch(read(bed, path))
		if expect == nil {
			bed.Fatalf("%s does not say what to expect", path)
		}
		all[strings.TrimSuffix(filepath.Base(path), ".yaml")] = func(s space) {
			switch cause := expect[2]; expect[1] {
			case "ready":
				s.davit("apply", path).exits(0)
			case "failed":
				// The last screen has the cause, the place and a command.
				s.davit("apply", "--grace", brief, path).exits(1).
					says(`(?s)\n\w+ \S+ failed: .*` + cause + `.*from: \S*` + filepath.Base(path) + `:\d+.*see: +kubectl -n ` + s.namespace)
			case "waiting":
				s.davit("apply", "--grace", brief, path).says(cause).goesOn()
			}
		}
	}
	return all
}

// pod returns a pod's spec. Its arguments are fields in YAML's flow style.
func pod(container string, fields ...string) string {
	if !strings.Contains(container, "image:") {
		container = "image: localhost/busybox:1, " + container
	}
	return fmt.Sprintf("{terminationGracePeriodSeconds: 0, containers: [{name: main, %s}], %s}", container, strings.Join(fields, ", "))
}

func shell(script string) string { return fmt.Sprintf("command: [sh, -c, %q]", script) }

// crashing is a container that is never ready, however late the node reports its exit.
func crashing(script string) string {
	return shell(script) + ", readinessProbe: {tcpSocket: {port: 1}, initialDelaySeconds: 600}"
}

func workload(kind, podSpec string, fields ...string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: app}, spec: {selector: {matchLabels: {app: app}}, "+
		"template: {metadata: {labels: {app: app}}, spec: %s}, %s}}", kind, podSpec, strings.Join(fields, ", "))
}

func job(script string, fields ...string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: app}, spec: {backoffLimit: 0, template: {spec: %s}, %s}}",
		pod(shell(script), "restartPolicy: Never"), strings.Join(fields, ", "))
}
