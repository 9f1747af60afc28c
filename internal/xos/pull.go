package xos

import (
	"context"
	"maps"
	"strings"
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
)

// pull is XOS's pull step. Its queue holds podevents' subjects, whose records it keeps up to date.
type pull struct {
	*synchronizer
	stream    *podevents.Stream
	queue     queue
	stale     chan struct{}
	selection atomic.Pointer[selection]
	// doubts has when each refusal that may yet pass was first met.
	doubts       map[viewpoint]time.Time
	firstRefusal time.Time
}

func newPull(s *synchronizer) *pull {
	p := &pull{synchronizer: s, queue: newQueue("pull"), stale: make(chan struct{}, 1)}
	p.stream = podevents.New(podevents.Options{
		Client: s.server.Typed, Namespace: s.SystemNamespace, Sealer: s.sealer, Send: s.producer.Send, Changed: p.wake, Log: s.Log,
	})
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
