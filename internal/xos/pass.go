package xos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/secret"
)

const (
	finalizer = "xos.davit.dev/objects"
	// passLimit keeps a server that never answers from holding a worker.
	passLimit = 2 * time.Minute
)

// errHandedOver ends a pass whose outcome a job will report.
var errHandedOver = errors.New("handed over to a job")

// pass is one attempt to bring a record into sync.
type pass struct {
	record
	ctx   context.Context
	s     *synchronizer
	state *state
	// actor has the rights of the record's namespace, and does all that is done for the record.
	actor *actor
	// fields go into the status with the outcome.
	fields map[string]any
	// wrote says that the pass changed the cluster.
	wrote, finalized bool
	// again asks for another pass even if nothing is seen to change.
	again time.Duration
}

// reconcile returns how soon to come again, or 0 to wait for a change.
func (s *synchronizer) reconcile(ctx context.Context, k key) time.Duration {
	s.reads.clear(k)
	actor, err := s.actor(k.namespace)
	if err != nil {
		s.Log.Error("cannot act for a namespace", "namespace", k.namespace, "cause", err.Error())
		return lastRetry
	}
	actor.drift.begin(k)
	defer actor.drift.end(k)
	r, found := s.get(k)
	if !found {
		s.retries.Forget(k)
		return 0
	}
	if r.imported() && k.kind == kindInstance {
		return 0 // the pull step's
	}
	ctx, cancel := context.WithTimeout(ctx, passLimit)
	defer cancel()
	p := &pass{record: r, ctx: ctx, s: s, state: s.state(r), actor: actor, fields: map[string]any{}}
	if running := p.state.running(); running != nil && running.generation != r.GetGeneration() {
		running.stop()
	}
	if err = p.run(); errors.Is(err, errHandedOver) {
		return p.again
	}
	p.state.running().stop()
	return p.conclude(err)
}

func (p *pass) run() error {
	m := p.s.models[p.GetKind()]
	switch {
	case p.deleting():
		if !p.hasFinalizer() || m.remove == nil {
			return errHandedOver
		}
		if p.flag("xos_managed") {
			if err := m.remove(p); err != nil {
				return err
			}
		}
		return p.release()
	case p.imported():
		return p.collectIfUnused()
	case !p.flag("xos_managed"):
		return nil
	case p.flag("no_sync"):
		return waiting("syncing is paused by no_sync")
	}
	for _, link := range slices.Sorted(maps.Keys(m.links)) {
		if p.text(link) != "" {
			if _, err := p.follow(p.record, link); err != nil {
				return err
			}
		}
	}
	if m.sync != nil {
		if err := m.sync(p); err != nil {
			return err
		}
	}
	if m.shapesPods {
		return p.awaitRollout()
	}
	return nil
}

// conclude reports an outcome, and returns how soon to come again.
func (p *pass) conclude(err error) time.Duration {
	if errors.Is(err, errHandedOver) || errors.Is(p.ctx.Err(), context.Canceled) {
		return 0
	}
	// Someone else wrote first. That is no news, unless it goes on.
	if (apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)) && p.s.retries.NumRequeues(p.key()) < 3 {
		return p.s.retries.When(p.key())
	}
	o := outcomeOf(err)
	if explained, refused := explainRefusal(o.text, p.GetNamespace()); refused {
		p.s.reads.note(p.key(), read{aspect: rights})
		o = outcome{code: failed, text: explained, retry: true}
	}
	if err := p.report(o); err != nil && !apierrors.IsNotFound(err) {
		p.s.Log.Warn("could not report on a record", "record", p.key().String(), "cause", p.redact(err.Error()))
		o.retry = true
	}
	if o.retry {
		return p.s.retries.When(p.key())
	}
	p.s.retries.Forget(p.key())
	return p.again
}

func (p *pass) report(o outcome) error {
	if o.code != inSync {
		o.text = p.redact(o.text)
	}
	fields := p.state.describe(p.GetGeneration(), o)
	maps.Copy(fields, p.fields)
	return p.state.write(context.WithoutCancel(p.ctx), fields)
}

func (p *pass) redact(text string) string {
	return secret.NewRedactor(append(secret.Values(p.Object), p.state.knownSecrets()...)...).Redact(text)
}

func (p *pass) hasFinalizer() bool {
	return p.finalized || slices.Contains(p.GetFinalizers(), finalizer)
}

// release lets the record go.
func (p *pass) release() error {
	place := fmt.Sprintf("/metadata/finalizers/%d", slices.Index(p.GetFinalizers(), finalizer))
	err := p.state.patch(p.ctx, types.JSONPatchType, "", []map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": p.GetUID()},
		{"op": "test", "path": place, "value": finalizer},
		{"op": "remove", "path": place},
	})
	if err == nil || apierrors.IsNotFound(err) {
		return errHandedOver
	}
	return outcome{code: inProgress, text: "remove the record's finalizer: " + err.Error(), retry: true}
}
