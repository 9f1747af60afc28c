package xos

import (
	"fmt"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"

	"davit.dev/davit/internal/release"
	"davit.dev/davit/internal/xos/podevents"
)

const fieldManager = "davit-sync"

// object is a core Kubernetes object that stands for a record.
type object = unstructured.Unstructured

func newObject(kind, namespace, name string) *object {
	o := &object{}
	o.SetAPIVersion("v1")
	o.SetKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

func addressOf(o *object) address {
	return address{schema.GroupVersionResource{Version: "v1", Resource: strings.ToLower(o.GetKind()) + "s"}, o.GetNamespace(), o.GetName()}
}

func describe(o *object) string {
	return o.GetKind() + " " + path.Join(o.GetNamespace(), o.GetName())
}

func apiPath(resource schema.GroupVersionResource, namespace, name string) string {
	root := "/apis/" + resource.Group
	if resource.Group == "" {
		root = "/api"
	}
	if namespace != "" {
		namespace = "namespaces/" + namespace
	}
	return path.Join(root, resource.Version, namespace, resource.Resource, name)
}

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

// made tells what the record made from what it only found.
func (p *pass) made(live *object) bool {
	return live.GetAnnotations()[podevents.RecordAnnotation] == p.key().String() ||
		slices.ContainsFunc(p.state.inventory(), func(e entry) bool { return e.UID == live.GetUID() })
}

// notOurs is the failure of a record whose object is someone else's.
func notOurs(live *object) error {
	if maker := live.GetAnnotations()[podevents.RecordAnnotation]; maker != "" {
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
	if err := unstructured.SetNestedField(want.Object, p.key().String(), "metadata", "annotations", podevents.RecordAnnotation); err != nil {
		return nil, err
	}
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
