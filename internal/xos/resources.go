package xos

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"k8s.io/apimachinery/pkg/api/meta"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/wait"
	"davit.dev/davit/internal/xos/kafka"
)

// OrchestrationTopic gets the events of resource instances, keyed by NAMESPACE/NAME of the record.
const OrchestrationTopic = "xos.kubernetes.orchestration-events"

// applyLimit is how long a worker stays with a record's writes. Workers bound
// the load on the API server, but writing can also wait, as for a hook.
const applyLimit = 3 * time.Second

// deployment is one run of a resource instance's plan.
type deployment struct {
	*deploy.Plan
	previous []entry
	// found holds the objects that were there before the record.
	found map[objectID]bool
	// progress is set before the plan runs.
	progress *progress
	// causes has what each object that is not done waits for, in order of arrival.
	causes []string
	labels []string
}

func syncResources(p *pass) error {
	objects, findings := manifest.Parse("resource_definition", []byte(p.text("resource_definition")))
	if diag.HasErrors(findings) {
		return failure("%s", listErrors(findings))
	}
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
	if inventory := d.inventory(); len(inventory) > 0 && (!p.hasFinalizer() || !reflect.DeepEqual(inventoryField(inventory), p.state.current()["inventory"])) {
		if err := p.claim(inventory); err != nil {
			return err
		}
	}
	applied := make(chan struct{})
	release := sync.OnceFunc(func() {
		p.state.applying.Store(false)
		close(applied)
	})
	p.state.applying.Store(true)
	err = p.handOver(func(p *pass, progress *progress) error {
		defer release()
		d.progress = progress
		return d.explain(d.run(p, release))
	})
	select {
	case <-applied:
	case <-time.After(applyLimit):
	case <-p.ctx.Done():
	}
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

func (s *synchronizer) offer(k key, event *orchestration.Event) {
	value, err := protojson.Marshal(event)
	if err != nil {
		s.Log.Warn("could not encode an event", "record", k.String(), "cause", err.Error())
		return
	}
	s.producer.Offer(kafka.Message{Topic: OrchestrationTopic, Key: k.namespace + "/" + k.name, Value: value})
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
	done := make(chan struct{})
	err = p.handOver(func(p *pass, progress *progress) error {
		defer close(done)
		d.progress = progress
		if err := d.prune(p); err != nil {
			return d.explain(err)
		}
		if err := p.state.write(p.ctx, map[string]any{"kubectl_state": "deleted", "inventory": nil}); err != nil {
			return err
		}
		return p.release()
	})
	select {
	case <-done:
	case <-time.After(applyLimit):
	case <-p.ctx.Done():
	}
	return err
}

// observe keeps the record's status on the first object that is waited for.
func (d *deployment) observe(event *orchestration.Event) {
	i := slices.Index(d.labels, event.ResourceLabel)
	switch {
	case event.Stage == orchestration.Event_WAITING || event.Stage == orchestration.Event_RUNNING:
		if i < 0 {
			i, d.labels, d.causes = len(d.labels), append(d.labels, event.ResourceLabel), append(d.causes, "")
		}
		d.causes[i] = "waiting"
		if len(event.WaitStatus) > 0 {
			d.causes[i] = withDetails(event.WaitStatus[0].Description, event.WaitDetails)
		}
	case i >= 0:
		d.labels, d.causes = slices.Delete(d.labels, i, i+1), slices.Delete(d.causes, i, i+1)
	}
	if len(d.labels) > 0 && d.progress != nil {
		text := d.labels[0] + ": " + d.causes[0]
		if len(d.labels) > 1 {
			text += fmt.Sprintf(" (and %d more)", len(d.labels)-1)
		}
		d.progress.say(text)
	}
}

// explain puts the objects' own failures in place of the plan's summary of them.
func (d *deployment) explain(err error) error {
	if !errors.Is(err, deploy.ErrFailed) {
		return err
	}
	var causes []string
	for _, f := range d.Outcome().Failures {
		if !f.Waiting {
			causes = append(causes, f.Object+": "+withDetails(f.Reason, f.Details))
		}
	}
	return outcome{code: failed, text: cmp.Or(strings.Join(causes, " // "), err.Error()), retry: true}
}

// withDetails gives one line, which a column of kubectl get can hold.
func withDetails(reason, details string) string {
	for line := range strings.Lines(details) {
		if line = strings.TrimSpace(line); line != "" {
			reason += "; " + line
		}
	}
	return reason
}

func listErrors(findings []diag.Finding) string {
	var texts []string
	for _, f := range findings {
		if f.Severity == diag.Error {
			texts = append(texts, f.Error())
		}
	}
	return strings.Join(texts, " // ")
}
