package xos

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"

	"davit.dev/davit/internal/release"
	"davit.dev/davit/internal/xos/podevents"
)

// Most kinds of record stand for one object, which a record either makes and owns, or finds and leaves.

const fieldManager = "davit-sync"

func (p *pass) api(o *object) dynamic.ResourceInterface {
	return p.actor.Dynamic.Resource(addressOf(o).resource).Namespace(o.GetNamespace())
}

// look returns the live object, or nil, and has the record woken when it changes.
func (p *pass) look(o *object) (*object, error) {
	if problems := validation.IsDNS1123Subdomain(o.GetName()); len(problems) > 0 {
		return nil, failure("%q cannot be the name of a %s: %s", o.GetName(), o.GetKind(), problems[0])
	}
	p.actor.drift.watch(p.key(), addressOf(o))
	live, err := p.api(o).Get(p.ctx, o.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", describe(o), err)
	}
	p.actor.drift.saw(p.key(), addressOf(o), live.GetResourceVersion())
	return live, nil
}

// sign marks an object as made for the record.
func (p *pass) sign(o *object) {
	annotate(o, podevents.RecordAnnotation, p.key().String())
	if o.GetKind() == "Pod" {
		annotate(o, podevents.SealAnnotation, p.s.sealer.Seal(p.key().String(), o))
	}
}

// makerOf names the record that an object was made for, if any. A pod's word
// is not enough, since an instance lends its pod an identity in events.
func (p *pass) makerOf(live *object) string {
	if live.GetKind() == "Pod" {
		return p.s.sealer.RecordOf(live)
	}
	return live.GetAnnotations()[podevents.RecordAnnotation]
}

// made tells what the record made from what it only found.
func (p *pass) made(live *object) bool {
	return p.makerOf(live) == p.key().String() ||
		slices.ContainsFunc(p.state.inventory(), func(e entry) bool { return e.UID == live.GetUID() })
}

// notOurs is the failure of a record whose object is someone else's.
func (p *pass) notOurs(live *object) error {
	if maker := p.makerOf(live); maker != "" {
		return failure("%s belongs to the record %s; choose another name", describe(live), maker)
	}
	return failure("%s already exists and was not made by this record; delete it or choose another name", describe(live))
}

// obtain returns the live object, after making it if there is none, and
// removes the one that the record stood for before.
func (p *pass) obtain(want *object) (*object, error) {
	live, err := p.look(want)
	if err != nil {
		return nil, err
	}
	if err := p.prune(want); err != nil {
		return nil, err
	}
	p.fields["backend_handle"] = apiPath(addressOf(want).resource, want.GetNamespace(), want.GetName())
	if live == nil {
		if live, err = p.create(want); err != nil {
			return nil, err
		}
	}
	if live.GetDeletionTimestamp() != nil {
		return nil, waiting("waiting for the old %s to go", describe(live))
	}
	if p.made(live) {
		inventory := []entry{entryOf(live)}
		inventory[0].UID = live.GetUID()
		if !p.hasFinalizer() { // as after a restore from backup
			return live, p.claim(inventory)
		}
		p.fields["inventory"] = inventoryField(inventory)
	}
	return live, nil
}

func entryOf(o *object) entry {
	return entry{Entry: release.Entry{APIVersion: "v1", Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}}
}

func (p *pass) create(want *object) (*object, error) {
	if err := p.claim([]entry{entryOf(want)}); err != nil {
		return nil, err
	}
	want = want.DeepCopy()
	p.sign(want)
	live, err := p.api(want).Create(p.ctx, want, metav1.CreateOptions{FieldManager: fieldManager})
	return live, p.written("create", want, live, err)
}

func (p *pass) update(changed *object) (*object, error) {
	live, err := p.api(changed).Update(p.ctx, changed, metav1.UpdateOptions{FieldManager: fieldManager})
	return live, p.written("update", changed, live, err)
}

func (p *pass) written(verb string, sent, live *object, err error) error {
	if err != nil {
		return fmt.Errorf("%s %s: %w", verb, describe(sent), err)
	}
	p.wrote = true
	p.actor.drift.saw(p.key(), addressOf(sent), live.GetResourceVersion())
	return nil
}

func (p *pass) delete(live *object) error {
	if live.GetDeletionTimestamp() != nil {
		return nil
	}
	err := p.api(live).Delete(p.ctx, live.GetName(), *metav1.NewPreconditionDeleteOptions(string(live.GetUID())))
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete %s: %w", describe(live), err)
	}
	p.wrote = true
	return nil
}

func removeObjects(p *pass) error { return p.prune(nil) }

// prune takes away what the record has written, but for keep, which may be nil.
func (p *pass) prune(keep *object) error {
	for _, entry := range p.state.inventory() {
		old := newObject(entry.Kind, entry.Namespace, entry.Name)
		if keep != nil && addressOf(keep) == addressOf(old) {
			continue
		}
		if err := p.takeAway(old); err != nil && !p.goesWithNamespace(err, entry.Namespace) {
			return err
		}
		p.fields["inventory"], p.fields["backend_handle"] = nil, nil
	}
	return nil
}

func (p *pass) takeAway(old *object) error {
	if old.GetKind() == "Namespace" && !p.flag("delete_namespace") {
		return nil
	}
	live, err := p.look(old)
	switch {
	case err != nil || live == nil:
		return err
	case !p.made(live):
		return p.lendKeys(live, nil)
	}
	if err := p.delete(live); err != nil || live.GetKind() != "Pod" {
		return err
	}
	return waiting("waiting for %s to stop", describe(live))
}

// goesWithNamespace reports a refusal that no longer matters: a namespace's
// deletion takes its grants away, and the objects too.
func (p *pass) goesWithNamespace(err error, namespace string) bool {
	if _, refused := explainRefusal(err.Error(), p.GetNamespace()); !refused || namespace == "" {
		return false
	}
	live, err := p.s.server.Typed.CoreV1().Namespaces().Get(p.ctx, namespace, metav1.GetOptions{})
	return apierrors.IsNotFound(err) || err == nil && live.DeletionTimestamp != nil
}

func syncTrustDomain(p *pass) error {
	_, err := p.obtain(newObject("Namespace", "", p.name()))
	return err
}

func syncPrincipal(p *pass) error {
	namespace, err := p.namespaceOf(p.record)
	if err == nil {
		_, err = p.obtain(newObject("ServiceAccount", namespace, p.name()))
	}
	return err
}
