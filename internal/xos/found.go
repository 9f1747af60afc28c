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

func nameOf(e release.Entry) string { return e.Kind + " " + path.Join(e.Namespace, e.Name) }

func madeOnly(inventory []entry) []release.Entry {
	var made []release.Entry
	for _, e := range inventory {
		if !e.Found {
			made = append(made, e.Entry)
		}
	}
	return made
}

func byID(inventory []entry) map[objectID]entry {
	entries := make(map[objectID]entry, len(inventory))
	for _, e := range inventory {
		entries[idOf(e.Entry)] = e
	}
	return entries
}

// sortOutFound must come before the plan is applied, while only what exists has a UID.
func (d *deployment) sortOutFound() {
	marked, previous := d.Marked(), byID(d.previous)
	d.found = map[objectID]bool{}
	for _, e := range d.Inventory() {
		old, known := previous[idOf(e)]
		switch {
		case e.UID != "" && !e.Dropped:
			// Someone else may have got in between the record's claim and its write.
			made := known && !old.Found && (marked[e.UID] || old.UID == e.UID)
			d.found[idOf(e)] = !made
		case e.Hook && e.Outcome == "": // it is not due, and so has no UID
			d.found[idOf(e)] = old.Found
		}
	}
}

// spareFound refuses a plan that would delete someone else's finished Job, or hook, on its way.
func (d *deployment) spareFound() error {
	previous := byID(d.previous)
	for e, marked := range d.Discards() {
		if !marked || previous[idOf(e)].Found {
			return failure("%s already exists and was not made by this record, which would have to delete it; "+
				"delete it or choose another name", nameOf(e))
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
	current := map[objectID]bool{}
	for _, e := range d.Inventory() {
		current[idOf(e)] = true
	}
	return slices.DeleteFunc(slices.Clone(d.previous), func(old entry) bool { return !old.Found || current[idOf(old.Entry)] })
}

// prune deletes what the record made and no longer has, and takes its mark off what it only found.
func (d *deployment) prune(p *pass) error {
	if err := d.Prune(p.ctx); err != nil {
		return err
	}
	for _, e := range d.leavers() {
		if err := p.unmark(e); err != nil && !p.goesWithNamespace(err, e.Namespace) {
			return fmt.Errorf("let go of %s: %w", nameOf(e.Entry), err)
		}
	}
	d.previous = nil
	return nil
}

func (p *pass) unmark(e entry) error {
	resource, err := p.actor.AnyVersion(p.ctx, e.GVK())
	if meta.IsNoMatchError(err) {
		return nil
	} else if err != nil {
		return err
	}
	mark := "/metadata/annotations/" + strings.ReplaceAll(deploy.OwnerAnnotation, "/", "~1")
	patch, _ := json.Marshal([]map[string]any{ // strings always encode
		{"op": "test", "path": mark, "value": p.key().String()},
		{"op": "remove", "path": mark},
	})
	objects := p.actor.Dynamic.Resource(resource.GroupVersionResource).Namespace(e.Namespace)
	_, err = objects.Patch(p.ctx, e.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
	// The test fails as invalid where the mark is gone or is another's.
	if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
		return nil
	}
	return err
}

// onlyDrift reports whether a plan was refused only because others have changed fields of objects that the record made.
func onlyDrift(findings []diag.Finding, inventory []entry) bool {
	made := map[string]bool{}
	for _, e := range madeOnly(inventory) {
		if e.UID != "" { // a finding names the namespace only if the manifest does
			made[nameOf(e)], made[e.Kind+" "+e.Name] = true, true
		}
	}
	return !slices.ContainsFunc(findings, func(f diag.Finding) bool {
		return f.Severity == diag.Error && (f.Rule != "conflict" || !made[f.Object])
	})
}
