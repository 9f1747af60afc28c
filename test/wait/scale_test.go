package wait_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/testkit"
	"davit.dev/davit/internal/wait"
)

const (
	gadgets    = 1000
	namespaces = 20
)

func placeOf(i int) (namespace, name string) {
	return fmt.Sprint("n", i%namespaces), fmt.Sprint("g", i)
}

// reads counts, by verb and resource, what davit has read since an offset in the audit log.
func (s space) reads(offset int) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(read(s, s.bed.AuditLog)[offset:]) {
		var request struct {
			Verb, UserAgent string
			ObjectRef       struct{ Resource string }
		}
		if json.Unmarshal([]byte(line), &request) == nil && request.UserAgent == "davit" && request.ObjectRef.Resource != "" && request.Verb != "patch" {
			counts[request.Verb+" "+request.ObjectRef.Resource]++
		}
	}
	return counts
}

func (s space) expectFewReads(offset, limit int) {
	s.Helper()
	// A watch is logged when it ends.
	testkit.Eventually(s.T, "the watches to be logged", func() bool { return s.reads(offset)["watch gadgets"] > 0 })
	counts := s.reads(offset)
	s.Log(counts)
	for request, count := range counts {
		if count > limit {
			s.Errorf("%d requests to %s", count, request)
		}
	}
}

func TestAThousandObjects(t *testing.T) {
	s := startBed(t, "--no-node")
	s.put(gadgetCRD)
	s.resource(example, "Gadget")
	resource, err := s.client.Resource(t.Context(), schema.FromAPIVersionAndKind(example, "Gadget"))
	s.must(err)
	setAll := func(status string) {
		var writers errgroup.Group
		writers.SetLimit(16)
		for i := range gadgets {
			writers.Go(func() error {
				namespace, name := placeOf(i)
				_, err := s.client.Dynamic.Resource(resource.GroupVersionResource).Namespace(namespace).
					Patch(t.Context(), name, types.MergePatchType, []byte(`{"status":`+status+`}`), metav1.PatchOptions{}, "status")
				return err
			})
		}
		s.must(writers.Wait())
	}
	var bundle []string
	for i := range gadgets {
		namespace, name := placeOf(i)
		if i < namespaces {
			s.put("{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}")
		}
		bundle = append(bundle, strings.Replace(gadget(1), "{name: app}", "{name: "+name+", namespace: "+namespace+"}", 1))
	}

	t.Run("apply survives a restart on a few watches", func(t *testing.T) {
		s := s
		s.T = t
		r := s.apply(endless, bundle...).says(`(?s)g999\b[^\n]*no controller`)
		offset := len(read(s, s.bed.AuditLog))
		start := s.bed.StopAPIServer(t)
		r.says("the watch is interrupted")
		start()
		s.resource(example, "Gadget")
		setAll(isReady)
		r.exits(0)
		// A server that is starting refuses a few tries.
		s.expectFewReads(offset, 30)
	})

	t.Run("what is unchanged and ready needs no watch", func(t *testing.T) {
		s := s
		s.T = t
		offset := len(read(s, s.bed.AuditLog))
		s.apply(endless, bundle...).exits(0)
		if counts := s.reads(offset); counts["watch gadgets"] > 0 || counts["list gadgets"]+counts["get gadgets"] == 0 {
			t.Errorf("requests: %v", counts)
		}
	})

	t.Run("concurrent calls share the watches", func(t *testing.T) {
		s := s
		s.T = t
		offset := len(read(s, s.bed.AuditLog))
		tracker := wait.NewTracker(t.Context(), s.client)
		defer tracker.Close()
		rules := s.file("{version: 1, rules: [{group: example.com, readiness: {ready: self.status.cogs == 1}}]}")
		var calls errgroup.Group
		for i := range gadgets {
			calls.Go(func() error {
				namespace, name := placeOf(i)
				_, err := tracker.Wait(t.Context(), []wait.Target{{Resource: resource, Namespace: namespace, Name: name}}, wait.Options{RuleFiles: []string{rules}}, nil)
				return err
			})
		}
		setAll(`{"cogs": 1}`)
		s.must(calls.Wait())
		tracker.Close()
		s.expectFewReads(offset, namespaces/2)
	})
}
