package wait

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/readiness"
)

// These tests script the server, for orders of events that a real one gives only by chance.

// serverLag is how far the scripted server's clock is behind ours.
const serverLag = time.Hour

// podAt is a pod that has just run for long enough.
func podAt(version int, phase string) string {
	stamp := func(ago time.Duration) string { return time.Now().Add(-serverLag - ago).UTC().Format(time.RFC3339) }
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "main"}]},
		"metadata": {"name": "p", "namespace": "n", "uid": "1", "resourceVersion": "%d", "creationTimestamp": %q},
		"status": {"phase": %q, "conditions": [{"type": "Ready", "status": "True"}],
		"containerStatuses": [{"name": "main", "containerID": "c", "ready": true, "state": {"running": {"startedAt": %q}}}]}}`,
		version, stamp(7*time.Second), phase, stamp(7*time.Second))
}

// waitForPod waits for the applied pod on a server that lists one, and sends another some seconds later.
// It first answers lists of pods with the given statuses.
func waitForPod(t *testing.T, applied, listed, later string, logEnds bool, refusals ...int) (states []readiness.State, err error) {
	var lists atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Date", time.Now().Add(-serverLag).UTC().Format(http.TimeFormat))
		watching, ofPods := r.URL.Query().Has("watch"), strings.HasSuffix(r.URL.Path, "/pods")
		switch {
		case r.URL.Path == "/version":
			_, _ = fmt.Fprint(w, "{}")
		case watching || strings.HasSuffix(r.URL.Path, "/log") && !logEnds:
			w.(http.Flusher).Flush()
			select {
			case <-time.After(3 * time.Second):
				if ofPods && later != "" {
					_, _ = fmt.Fprintf(w, `{"type": "MODIFIED", "object": %s}`, later)
					w.(http.Flusher).Flush()
				}
			case <-r.Context().Done():
			}
			<-r.Context().Done()
		case ofPods:
			if n := int(lists.Add(1)); n <= len(refusals) {
				w.WriteHeader(refusals[n-1])
				return
			}
			_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "PodList", "metadata": {"resourceVersion": "5"}, "items": [%s]}`, listed)
		case strings.HasSuffix(r.URL.Path, "/events"):
			_, _ = fmt.Fprint(w, `{"apiVersion": "v1", "kind": "EventList", "metadata": {"resourceVersion": "5"}}`)
		}
	}))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	client, err := cluster.ForConfig(ctx, &rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	target := Target{Namespace: "n", Name: "p", Resource: cluster.Resource{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "pods"}, Kind: "Pod", Namespaced: true, HasStatus: true}}
	if err := utiljson.Unmarshal([]byte(applied), &target.Applied); err != nil {
		t.Fatal(err)
	}
	tracker := NewTracker(ctx, client)
	defer tracker.Close()
	_, err = tracker.Wait(ctx, []Target{target}, Options{}, func(update Update) { states = append(states, update.State) })
	return states, err
}

func TestOrdersOfEvents(t *testing.T) {
	pending := strings.Replace(podAt(9, "Pending"), "True", "False", 1)
	for name, c := range map[string]struct {
		applied, listed, later string
		logEnds                bool
		want                   error
	}{
		"a container whose log stays open is ready":    {podAt(5, "Running"), podAt(5, "Running"), "", false, nil},
		"a dead container reported as running is not":  {podAt(5, "Running"), podAt(5, "Running"), podAt(6, "Failed"), true, ErrFailed},
		"a success from before the apply is not taken": {pending, podAt(5, "Succeeded"), podAt(10, "Failed"), true, ErrFailed},
		"nor is a failure":                             {pending, podAt(5, "Failed"), podAt(10, "Succeeded"), true, nil},
		"nor is absence":                               {pending, "", podAt(10, "Succeeded"), true, nil},
		"absence after the apply is deletion":          {podAt(4, "Running"), "", "", true, ErrFailed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if states, err := waitForPod(t, c.applied, c.listed, c.later, c.logEnds); !errors.Is(err, c.want) {
				t.Errorf("got %v after %v, want %v", err, states, c.want)
			}
		})
	}
}

func TestARestartedServersRefusalIsNotFinal(t *testing.T) {
	pending := strings.Replace(podAt(4, "Pending"), "True", "False", 1)
	if states, err := waitForPod(t, pending, podAt(5, "Succeeded"), "", true, http.StatusServiceUnavailable, http.StatusForbidden, http.StatusForbidden); err != nil {
		t.Errorf("got %v after %v", err, states)
	}
}
