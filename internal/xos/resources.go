package xos

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/wait"
)

// applyLimit is how long a worker stays with a record's writes. Workers bound
// the load on the API server, but writing can also wait, as for a hook.
const applyLimit = 3 * time.Second

// maxExpandedSize keeps one record's YAML aliases from taking the memory of a server that all records share.
const maxExpandedSize = 8 << 20

// deployment is one run of a resource instance's plan.
type deployment struct {
	*deploy.Plan
	previous []entry
	// found holds the objects that were there before the record.
	found map[objectID]bool
	// progress is set before the plan runs.
	progress *progress
	// awaited has the objects that are not done, in order of arrival.
	awaited []cause
}

func syncResources(p *pass) error {
	objects, err := parseDefinition(p.text("resource_definition"))
	if err != nil {
		return err
	}
	objects = deploy.GenerateNames(objects, p.key().String()) // they are watched by name
	if err := p.watchObjects(objects); err != nil {
		return err
	}
	if p.state.applying.Load() && p.state.leaveToJob() {
		return errHandedOver
	}
	d, err := p.plan(objects)
	if err != nil {
		return err
	}
	d.noteVersions(p)
	p.fields["definition_hash"] = digest(p.text("resource_definition"))
	if p.wrote = d.WritesObjects(); !p.wrote && p.state.leaveToJob() {
		return errHandedOver
	}
	p.state.running().stop()
	inventory := d.inventory()
	stored := p.hasFinalizer() && reflect.DeepEqual(inventoryField(inventory), p.state.current()["inventory"])
	if len(inventory) > 0 && !stored {
		if err := p.claim(inventory); err != nil {
			return err
		}
	}
	p.state.applying.Store(true)
	return p.start(d, func(p *pass, freeWorker func()) error {
		applied := sync.OnceFunc(func() {
			p.state.applying.Store(false)
			freeWorker()
		})
		defer applied()
		return d.run(p, applied)
	})
}

func parseDefinition(text string) ([]*manifest.Object, error) {
	objects, findings := manifest.Parse("resource_definition", []byte(text))
	if diag.HasErrors(findings) {
		return nil, failure("%s", listErrors(findings))
	}
	size := 0
	for _, o := range objects {
		encoded, _ := json.Marshal(o.Content) // the plan reports what does not encode
		if size += len(encoded); size > maxExpandedSize {
			return nil, failure("resource_definition:%d: with its aliases written out, it passes the limit of %d MiB; split it",
				o.Position.Line, maxExpandedSize>>20)
		}
	}
	return objects, nil
}

// start hands a deployment over to a job, and keeps the worker until the job frees it or ends.
func (p *pass) start(d *deployment, work func(p *pass, freeWorker func()) error) error {
	held, free := context.WithTimeout(p.ctx, applyLimit)
	defer free()
	err := p.handOver(func(p *pass, progress *progress) error {
		defer free()
		d.progress = progress
		return d.explain(work(p, free))
	})
	<-held.Done()
	return err
}

// watchObjects comes before they are read, so that no change is missed.
func (p *pass) watchObjects(objects []*manifest.Object) error {
	for _, o := range objects {
		resource, err := p.actor.Resource(p.ctx, o.GVK())
		if meta.IsNoMatchError(err) {
			p.again = lastRetry // its definition may be in the bundle, or on its way
			continue
		} else if err != nil {
			return err
		}
		at := address{resource: resource.GroupVersionResource, name: o.Name()}
		if resource.Namespaced {
			at.namespace = cmp.Or(o.Namespace(), p.GetNamespace())
		}
		p.actor.drift.watch(p.key(), at)
	}
	return nil
}

func (d *deployment) noteVersions(p *pass) {
	for at, version := range d.Versions() {
		p.actor.drift.saw(p.key(), address{at.GroupVersionResource, at.Namespace, at.Name}, version)
	}
}

func (p *pass) plan(objects []*manifest.Object) (*deployment, error) {
	status := p.state.current()
	d := &deployment{previous: p.state.inventory()}
	k, emits := p.key(), false
	options := deploy.Options{
		Namespace: k.namespace, Owner: k.String(), Previous: madeOnly(d.previous),
		Installed: status["has_run"] == true, SameBundle: status["definition_hash"] == digest(p.text("resource_definition")),
		DeleteKept: p.flag("delete_kept"), SkipAccessCheck: true,
		Tracker: p.actor.tracker, Wait: wait.Options{Sandbox: p.s.Sandbox},
		Emit: func(event *orchestration.Event) {
			d.observe(event)
			if emits {
				p.s.offer(k, event)
			}
		},
	}
	if len(d.previous) == 0 { // the claim that comes before the writes makes a second try read everything
		options.Absent = p.actor.drift.absent
	}
	var err error
	d.Plan, err = deploy.NewPlan(p.ctx, p.actor.Client, objects, options)
	var refused *deploy.RefusedError
	if errors.As(err, &refused) && onlyDrift(refused.Findings, d.previous) {
		options.Force = true
		d.Plan, err = deploy.NewPlan(p.ctx, p.actor.Client, objects, options)
	}
	if errors.As(err, &refused) {
		// The cure may be in the cluster: a CRD, a namespace, or another owner letting go.
		return nil, outcome{code: failed, text: listErrors(refused.Findings), retry: true}
	} else if err != nil {
		return nil, err
	}
	// A pass that only finds all as it was has nothing to tell.
	emits = d.Writes() || p.state.codeAt(p.GetGeneration()) == inProgress
	d.sortOutFound()
	return d, d.spareFound()
}

func (d *deployment) run(p *pass, applied func()) error {
	defer func() { p.fields["inventory"] = inventoryField(d.inventory()) }()
	writes := d.Writes()
	if err := d.Apply(p.ctx); err != nil {
		return err
	}
	d.noteVersions(p)
	applied()
	if p.state.current()["kubectl_state"] == nil {
		p.fields["kubectl_state"] = "created"
	} else if writes {
		p.fields["kubectl_state"] = "updated"
	}
	p.fields["inventory"] = inventoryField(d.inventory())
	d.progress.carry(p.fields)
	if err := d.Wait(p.ctx); err != nil {
		return err
	}
	p.fields["has_run"] = true
	return d.prune(p)
}

func removeResources(p *pass) error {
	if p.state.leaveToJob() {
		return errHandedOver
	}
	d, err := p.plan(nil)
	if err != nil {
		inventory := p.state.inventory()
		left := slices.DeleteFunc(slices.Clone(inventory), func(e entry) bool { return p.goesWithNamespace(err, e.Namespace) })
		if len(left) < len(inventory) {
			p.fields["inventory"] = inventoryField(left)
			return outcome{code: inProgress, text: "the objects go with their namespace", retry: true}
		}
		return err
	}
	return p.start(d, func(p *pass, _ func()) error {
		if err := d.prune(p); err != nil {
			return err
		}
		if err := p.state.write(p.ctx, map[string]any{"kubectl_state": "deleted", "inventory": nil}); err != nil {
			return err
		}
		return p.release()
	})
}
