package xos

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"davit.dev/davit/internal/xos/podevents"
)

const (
	allNamespaces = podevents.AllNamespaces
	// Few workers, so that writing records leaves the API server to the events.
	pullWorkers = 2
	// refusalPatience outlasts the moment for which a restarted API server refuses
	// everyone. Dropping a namespace forgets its pods, and so loses their deletions.
	refusalPatience = 10 * time.Second
)

// selection has, for each namespace of records, the namespaces whose pods it imports.
type selection map[string]map[string]bool

func (s selection) importers(podNamespace string) []string {
	var namespaces []string
	for namespace, selected := range s {
		if selected[podNamespace] || selected[allNamespaces] {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

func (s selection) namespaces() map[string]bool {
	all := map[string]bool{}
	for _, selected := range s {
		maps.Copy(all, selected)
	}
	return all
}

// pull is XOS's pull step. Its queue holds podevents' subjects, whose records it keeps up to date.
type pull struct {
	*synchronizer
	stream    *podevents.Stream
	queue     queue
	stale     chan struct{}
	selection atomic.Pointer[selection]
	// doubts has when each selected pair of namespaces, the records' and the pods', was first refused.
	doubts map[[2]string]time.Time
}

func newPull(s *synchronizer) *pull {
	p := &pull{synchronizer: s, queue: newQueue("pull"), stale: make(chan struct{}, 1)}
	p.stream = podevents.New(podevents.Options{Client: s.server.Typed, Namespace: s.SystemNamespace, Send: s.producer.Send, Changed: p.wake, Log: s.Log})
	return p
}

// wake lets an event be acknowledged first, as it usually is, which saves a write.
func (p *pull) wake(subject string) {
	if subject != "" {
		p.queue.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Name: subject}}, settling)
	}
}

func (p *pull) wakeAll() {
	for _, subject := range p.stream.Subjects() {
		p.wake(subject)
	}
	for _, r := range p.list(kindInstance, "", "", "") {
		p.wake(importedSubject(r))
	}
}

func (p *pull) reselect() {
	select {
	case p.stale <- struct{}{}:
	default:
	}
}

func (p *pull) recordChanged(r record) {
	switch {
	case r.GetKind() == kindKubernetesService:
		p.reselect()
	case r.GetKind() == kindInstance && r.imported():
		p.wake(importedSubject(r))
	case r.GetKind() == kindInstance:
		p.wake(r.key().String())
	}
}

// recordDeleted has the imports that linked to a record mended.
func (p *pull) recordDeleted(r record) {
	p.eachLink(r.GetKind(), func(kind, link string) {
		for _, user := range p.list(kind, r.GetNamespace(), link, r.GetName()) {
			if !user.imported() {
				continue
			} else if kind == kindInstance {
				p.wake(importedSubject(user))
			} else {
				p.recordDeleted(user)
			}
		}
	})
}

func (s *synchronizer) eachLink(target string, visit func(kind, link string)) {
	for kind, m := range s.models {
		for link, to := range m.links {
			if to == target {
				visit(kind, link)
			}
		}
	}
}

// run follows pods, and keeps the selection current, until ctx ends.
func (p *pull) run(ctx context.Context) {
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { p.stream.Run(ctx) })
	for ctx.Err() == nil {
		next := probeInterval
		if chosen, err := p.choose(ctx); err != nil {
			next = time.Second
		} else if old := p.selection.Swap(&chosen); old == nil || !reflect.DeepEqual(*old, chosen) {
			p.stream.Select(chosen.namespaces())
			p.wakeAll()
		}
		if len(p.doubts) > 0 {
			next = time.Second
		}
		select {
		case <-ctx.Done():
		case <-time.After(next):
		case <-p.stale:
			time.Sleep(settling / 2) // the API server's authorizer learns of a grant by watch too
		}
	}
}

// choose leaves out what a KubernetesService's account may not see for itself.
func (p *pull) choose(ctx context.Context) (selection, error) {
	chosen, doubts := selection{}, map[[2]string]time.Time{}
	for _, service := range p.list(kindKubernetesService, "", "", "") {
		if !service.flag("xos_managed") || service.GetDeletionTimestamp() != nil {
			continue
		}
		actor, err := p.actor(service.GetNamespace())
		if err != nil {
			return nil, err
		}
		for _, namespace := range service.texts("namespaces") {
			if err := actor.maySeePods(ctx, namespace); apierrors.IsForbidden(err) {
				pair := [2]string{service.GetNamespace(), namespace}
				since := cmp.Or(p.doubts[pair], time.Now())
				if old := p.selection.Load(); old == nil || !(*old)[pair[0]][namespace] || time.Since(since) > refusalPatience {
					continue
				}
				doubts[pair] = since
			} else if err != nil {
				return nil, err
			}
			if chosen[service.GetNamespace()] == nil {
				chosen[service.GetNamespace()] = map[string]bool{}
			}
			chosen[service.GetNamespace()][namespace] = true
		}
	}
	p.doubts = doubts
	return chosen, nil
}

func (p *pull) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	subject := request.Name
	view, known := p.stream.View(subject)
	if !known {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	var err error
	if rest, made := strings.CutPrefix(subject, podevents.InstancePrefix); made {
		namespace, name, _ := strings.Cut(rest, "/")
		if r, found := p.get(key{kindInstance, namespace, name}); found && !r.imported() {
			st := p.state(r)
			err = st.write(ctx, eventFields(view, st))
		}
	} else {
		err = p.syncImports(ctx, subject, view)
	}
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || isTerminating(err) { // the cache is behind
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if ctx.Err() != nil {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

func eventFields(view podevents.View, st *state) map[string]any {
	fields := map[string]any{"need_event": view.Unsent}
	if status := st.current(); view.LastSent != "" {
		fields["last_event_sent"] = view.LastSent
	} else if view.Pod == nil && !view.Unsent && (status["last_event_sent"] != nil || status["need_event"] == true) {
		fields["last_event_sent"] = podevents.Deleted
	}
	return fields
}

// syncImports keeps a record of the pod in each namespace that selects it, until its last event is acknowledged.
func (p *pull) syncImports(ctx context.Context, subject string, view podevents.View) error {
	podNamespace, _, _ := strings.Cut(subject, "/")
	records := map[string]record{}
	for _, r := range p.list(kindInstance, "", subjectIndex, subject) {
		records[r.GetNamespace()] = r
	}
	for _, namespace := range p.selection.Load().importers(podNamespace) {
		r, found := records[namespace]
		if view.Pod != nil {
			var err error
			if r, err = p.importPod(ctx, namespace, view.Pod); err != nil {
				return err
			}
		} else if !found || !view.Unsent {
			continue
		}
		delete(records, namespace)
		st := p.state(r)
		fields := st.describe(r.GetGeneration(), outcomeOf(nil))
		maps.Copy(fields, eventFields(view, st))
		fields["id"], fields["pod_ip"] = podevents.ID(subject), nil
		if pod := view.Pod; pod != nil {
			fields["backend_handle"] = apiPath(addressOf(newObject("Pod", "", "")).resource, pod.Namespace, pod.Name)
			if len(pod.Addresses) > 0 {
				fields["pod_ip"] = pod.Addresses[0]
			}
		}
		if err := st.write(ctx, fields); err != nil {
			return err
		}
	}
	for _, r := range records {
		if err := p.deleteRecord(ctx, r); err != nil {
			return err
		}
	}
	return nil
}
