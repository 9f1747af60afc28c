package xos

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/release"
)

// A release prunes all that it has applied. A resource instance prunes only
// what it made, so the plan is never told of what the record only found.

type objectID struct {
	schema.GroupKind
	namespace, name string
}

func idOf(e release.Entry) objectID { return objectID{e.GVK().GroupKind(), e.Namespace, e.Name} }

func madeOnly(inventory []entry) []release.Entry {
	var made []release.Entry
	for _, e := range inventory {
		if !e.Found {
			made = append(made, e.Entry)
		}
	}
	return made
}

// sortOutFound must come before the plan is applied, while only what exists has a UID.
func (d *deployment) sortOutFound() {
	made := map[objectID]bool{}
	for _, e := range madeOnly(d.previous) {
		made[idOf(e)] = true
	}
	marked := d.Marked()
	d.found = map[objectID]bool{}
	for _, e := range d.Inventory() {
		// Someone else may have got in between the record's claim and its write.
		if e.UID != "" && !e.Dropped && (!made[idOf(e)] || !marked[e.UID] && !slices.ContainsFunc(d.previous, func(old entry) bool { return old.UID == e.UID })) {
			d.found[idOf(e)] = true
		} else if e.Hook && e.Outcome == "" && d.foundEarlier(e) { // it is not due, and so has no UID
			d.found[idOf(e)] = true
		}
	}
}

func (d *deployment) foundEarlier(e release.Entry) bool {
	return slices.ContainsFunc(d.previous, func(old entry) bool { return old.Found && idOf(old.Entry) == idOf(e) })
}

// spareFound refuses a plan that would delete someone else's finished Job, or hook, on its way.
func (d *deployment) spareFound() error {
	for e, marked := range d.Discards() {
		if !marked || d.foundEarlier(e) {
			return failure("%s %s already exists and was not made by this record, which would have to delete it; delete it or choose another name", e.Kind, path.Join(e.Namespace, e.Name))
		}
	}
	return nil
}

func (d *deployment) inventory() []entry {
	var entries []entry
	for _, e := range d.Inventory() {
		entries = append(entries, entry{e, d.found[idOf(e)]})
	}
	return append(entries, d.leavers()...)
}

// leavers are the found objects that have left the record, and still bear its mark.
func (d *deployment) leavers() []entry {
	current := d.Inventory()
	return slices.DeleteFunc(slices.Clone(d.previous), func(old entry) bool {
		return !old.Found || slices.ContainsFunc(current, func(e release.Entry) bool { return idOf(e) == idOf(old.Entry) })
	})
}

// prune deletes what the record made and no longer has, and takes its mark off what it only found.
func (d *deployment) prune(p *pass) error {
	if err := d.Prune(p.ctx); err != nil {
		return err
	}
	mark := "/metadata/annotations/" + strings.ReplaceAll(deploy.OwnerAnnotation, "/", "~1")
	patch, _ := json.Marshal([]map[string]any{{"op": "test", "path": mark, "value": p.key().String()}, {"op": "remove", "path": mark}}) // strings always encode
	for _, e := range d.leavers() {
		resource, err := p.actor.AnyVersion(p.ctx, e.GVK())
		if err == nil {
			_, err = p.actor.Dynamic.Resource(resource.GroupVersionResource).Namespace(e.Namespace).Patch(p.ctx, e.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
		}
		// The test fails as invalid where the mark is gone or is another's.
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsInvalid(err) && !meta.IsNoMatchError(err) && !p.goesWithNamespace(err, e.Namespace) {
			return fmt.Errorf("let go of %s %s: %w", e.Kind, path.Join(e.Namespace, e.Name), err)
		}
	}
	d.previous = nil
	return nil
}

// onlyDrift reports whether a plan was refused only because others have changed fields of objects that the record made.
func onlyDrift(findings []diag.Finding, inventory []entry) bool {
	return !slices.ContainsFunc(findings, func(f diag.Finding) bool {
		return f.Severity == diag.Error && (f.Rule != "conflict" || !slices.ContainsFunc(inventory, func(e entry) bool {
			return !e.Found && e.UID != "" && (f.Object == e.Kind+" "+e.Name || f.Object == e.Kind+" "+e.Namespace+"/"+e.Name)
		}))
	})
}
