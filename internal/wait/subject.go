package wait

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/readiness"
)

type subscription struct {
	feed *feed
	key  string
}

// subject is one target in one call.
type subject struct {
	call *call
	Target
	index            int
	queued, finished bool
	reads            map[subscription]bool
	last             Update
}

func (s *subject) finish() {
	s.finished = true
	s.call.release(s)
}

func (s *subject) refresh() (Update, bool, error) {
	object := s.Applied
	if !readiness.Judge(object).Settled() {
		t, key := s.call.Tracker, nameKey(s.Namespace, s.Name)
		t.mu.Lock()
		f := t.feedFor(source{GroupVersionResource: s.Resource.GroupVersionResource}, s.Namespace)
		if f.readers[key] == nil {
			f.readers[key] = map[*subject]bool{}
		}
		f.readers[key][s], s.reads = true, map[subscription]bool{{f, key}: true}
		for _, e := range f.index[key] {
			if !e.gone() && e.GetGeneration() >= readiness.Fields(s.Applied).Count("metadata", "generation") {
				object, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(e.Object)
				object["apiVersion"], object["kind"] = s.Applied["apiVersion"], s.Applied["kind"]
			}
		}
		t.mu.Unlock()
	}
	update := Update{Index: s.index, Status: readiness.Judge(object)}
	if s.call.Sandbox && !readiness.Builtin(s.Resource.Group) {
		update.Status = readiness.Status{State: readiness.Ready, Assumed: true, Reason: "accepted"}
	}
	update.Reason, update.Details, _ = strings.Cut(s.call.Redact(update.Reason), "\n")
	update.WaitStatus = []*orchestration.Event_WaitStatus{{Description: update.Reason}}
	update.ObjectStatus, _ = json.Marshal(object["status"])
	if update.Settled() {
		s.call.open--
		s.finish()
	}
	changed := update.Status != s.last.Status
	s.last = update
	return update, changed, nil
}
