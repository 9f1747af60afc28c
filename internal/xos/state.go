package xos

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/document"
)

// state is what is remembered of a record between passes.
type state struct {
	s   *synchronizer
	key key
	uid types.UID
	// path is the record's, in the API.
	path string
	// since is when this process first saw the record.
	since time.Time

	// writing puts the record's status writes in one order.
	writing sync.Mutex
	// unsure has the fields of writes that failed, and so may or may not be stored. It needs writing.
	unsure map[string]bool

	mu sync.Mutex
	// status is as last written, which the cache may not show yet. It is replaced, never changed.
	status map[string]any
	// claimed is an inventory that the next write has yet to put in the status.
	claimed any
	job     *job
	// secrets are values besides the record's own that must not be shown. A log may still hold the former ones.
	secrets, formerSecrets []string
	// ports is how a service's last pass ended for its ports.
	ports atomic.Pointer[portsOutcome]
	// applying says that the job has yet to write all its objects.
	applying atomic.Bool
}

func newState(s *synchronizer, r record) *state {
	return &state{
		s: s, key: r.key(), uid: r.GetUID(), since: time.Now(), claimed: firstClaim(r), unsure: map[string]bool{},
		path: apiPath(resourceOf(r.GetKind()), r.GetNamespace(), r.GetName()), status: document.Field[map[string]any](r.Object, "status"),
	}
}

func (st *state) current() map[string]any {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.status
}

func (st *state) learnSecrets(values []string) {
	slices.Sort(values)
	st.mu.Lock()
	defer st.mu.Unlock()
	if !slices.Equal(values, st.secrets) {
		st.secrets, st.formerSecrets = values, st.secrets
	}
}

func (st *state) knownSecrets() []string {
	st.mu.Lock()
	defer st.mu.Unlock()
	return slices.Concat(st.secrets, st.formerSecrets)
}

// codeAt returns the stored code if it describes this generation, and else inProgress.
func (st *state) codeAt(generation int64) code {
	if status := st.current(); status["observedGeneration"] == generation {
		return codeOf(status)
	}
	return inProgress
}

// write stores those status fields that differ. A nil value removes its field.
func (st *state) write(ctx context.Context, fields map[string]any) error {
	st.writing.Lock()
	defer st.writing.Unlock()
	st.mu.Lock()
	before, claimed := st.status, st.claimed
	st.mu.Unlock()
	changes := map[string]any{}
	if claimed != nil {
		changes["inventory"] = claimed
	}
	maps.Copy(changes, fields)
	maps.DeleteFunc(changes, func(name string, value any) bool { return !st.unsure[name] && reflect.DeepEqual(before[name], value) })
	if len(changes) == 0 {
		return nil
	}
	// The UID keeps the status from a new record of the same name.
	patch := map[string]any{"metadata": map[string]any{"uid": st.uid}, "status": changes}
	// Once sent, the write must be seen through, or what is remembered could be wrong.
	if err := ctx.Err(); err != nil {
		return err
	}
	err := st.patch(context.WithoutCancel(ctx), types.MergePatchType, "/status", patch)
	for name := range changes {
		st.unsure[name] = err != nil
	}
	if err != nil {
		return fmt.Errorf("write the record's status: %w", err)
	}
	after := runtime.DeepCopyJSON(changes)
	for name, value := range before {
		if _, changed := changes[name]; !changed {
			after[name] = value
		}
	}
	st.mu.Lock()
	if st.status = after; claimed != nil {
		st.claimed = nil
	}
	st.mu.Unlock()
	if text, changed := changes["backend_status"]; changed {
		st.s.Log.Info("record", "kind", st.key.kind, "namespace", st.key.namespace, "name", st.key.name,
			"backend_code", after["backend_code"], "backend_status", text)
	}
	return nil
}

func (st *state) patch(ctx context.Context, kind types.PatchType, subresource string, patch any) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return st.s.server.Typed.Discovery().RESTClient().Patch(kind).AbsPath(st.path + subresource).
		Timeout(15 * time.Second).Body(body).Do(ctx).Error()
}
