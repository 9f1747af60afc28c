package deploy

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/readiness"
)

// takeover moves other managers' fields to us ahead of an apply, which then
// removes those that the manifest does not have.
type takeover struct {
	managedFields []metav1.ManagedFieldsEntry // as they will be
	ours, others  *fieldpath.Set
	byHand        *fieldpath.Set // the part of ours that came from hand edits
	markers       []marker       // to be removed
}

func isOurs(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == cluster.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		_ = set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // the server wrote it
	}
	return set
}

func withFields(entry metav1.ManagedFieldsEntry, set *fieldpath.Set) metav1.ManagedFieldsEntry {
	raw, _ := set.ToJSON() // it was read from JSON
	entry.FieldsType, entry.FieldsV1 = "FieldsV1", metav1.NewFieldsV1(string(raw))
	return entry
}

// inherits reports whether a manager's fields came from a manifest that ours replaces.
func (p *Plan) inherits(manager, operation string) bool {
	return manager == "kubectl-client-side-apply" || manager == "kubectl-last-applied" || manager == "kubectl" && operation == "Apply" ||
		manager == "helm" && (p.options.Adopt || p.options.Force) || gitOpsManagers[manager] && p.options.Force
}

func (p *Plan) planTakeover(it *item) *takeover {
	derived := derivedLeftovers(it)
	t := &takeover{ours: fieldpath.NewSet(), others: fieldpath.NewSet(), byHand: fieldpath.NewSet()}
	ofHelm := []marker{{"annotations", helmReleaseAnnotation, "Helm"}, {"annotations", helmNamespaceAnnotation, "Helm"}}
	for _, m := range slices.Concat(markers, ofHelm) {
		if m.in(it.live.Object) != "" && m.in(it.desired) == "" && (p.options.Force || p.options.Adopt) {
			t.markers = append(t.markers, m)
		}
	}
	// Most objects have nothing to take, and parsing field sets is dear.
	if t.markers == nil && derived.Empty() && !slices.ContainsFunc(mapsAt(it.live.Object, "metadata", "managedFields"), func(entry readiness.Fields) bool {
		return byHand(textAt(entry, "manager")) || p.inherits(textAt(entry, "manager"), textAt(entry, "operation"))
	}) {
		return nil
	}

	ours := metav1.ManagedFieldsEntry{Manager: cluster.FieldManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: it.live.GetAPIVersion()}
	moved := t.markers != nil
	for _, entry := range it.live.GetManagedFields() {
		fields, taken := fieldsOf(entry), fieldpath.NewSet()
		switch {
		case isOurs(entry):
			ours, t.ours = entry, t.ours.Union(fields)
			continue
		case entry.Subresource != "":
		case p.inherits(entry.Manager, string(entry.Operation)):
			taken = fields
		case byHand(entry.Manager) && entry.Manager != "kubectl-rollout" && entry.Manager != "before-first-apply" && !holdsData(it.groupKind()):
			taken = revertible(fields)
			t.byHand = t.byHand.Union(taken)
		}
		moved, t.ours = moved || !taken.Empty(), t.ours.Union(taken)
		if left := fields.Difference(taken); !left.Empty() {
			t.managedFields, t.others = append(t.managedFields, withFields(entry, left)), t.others.Union(left)
		}
	}
	if derived = derived.Difference(t.others); !moved && derived.Empty() {
		return nil
	}
	t.ours = t.ours.Union(derived)
	t.managedFields = append(t.managedFields, withFields(ours, t.ours))
	return t
}

// revertible is the part of a hand edit that goes even if the manifest is
// silent on it. Outside spec are labels, annotations and data, such as a
// password put into an empty Secret, that the manifest could not bring back.
func revertible(fields *fieldpath.Set) *fieldpath.Set {
	set := fieldpath.NewSet()
	for path := range fields.All() {
		text := path.String()
		lever := text == ".spec.replicas" || text == ".spec.suspend" || text == ".spec.paused" || strings.HasSuffix(text, "kubectl.kubernetes.io/restartedAt")
		if strings.HasPrefix(text, ".spec.") && !lever {
			set.Insert(path)
		}
	}
	return set
}

// tryTakeover corrects a dry run, which cannot know that more fields will be ours by then.
func (p *Plan) tryTakeover(ctx context.Context, it *item, result *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	var candidate map[string]any
	switch {
	case err == nil:
		kept := it.takeover.others
		for _, entry := range result.GetManagedFields() {
			if isOurs(entry) {
				kept = kept.Union(fieldsOf(entry))
			}
		}
		candidate = result.Object
		removed := removeFields(candidate, it.takeover.ours, kept)
		if ownedFields(it.live.Object) != nil {
			for _, path := range removed {
				if it.takeover.byHand.Has(path) {
					it.remarks = append(it.remarks, "reverts a hand edit that added "+strings.TrimPrefix(path.String(), "."))
				}
			}
		}
	case apierrors.IsInvalid(err): // what is about to go may clash with what comes
		candidate = overlay(it)
		if !it.takeover.byHand.Empty() {
			it.remarks = append(it.remarks, "reverts a hand edit of "+strings.TrimPrefix(slices.Collect(it.takeover.byHand.All())[0].String(), "."))
		}
	default:
		return nil, err
	}
	for _, m := range it.takeover.markers {
		unstructured.RemoveNestedField(candidate, "metadata", m.section, m.key)
	}
	// The update puts defaults back, and judges the outcome. Any version will do, as it is only a dry run.
	for tries := 0; ; tries++ {
		unstructured.RemoveNestedField(candidate, "metadata", "managedFields")
		result, err = p.client.TryUpdate(ctx, it.Address, candidate)
		if isDenied(err) { // the apply itself needs only the right to patch
			return &unstructured.Unstructured{Object: candidate}, nil
		}
		if !apierrors.IsConflict(err) || tries == conflictTries {
			return result, err
		}
		latest, err := p.client.Get(ctx, it.Address)
		if err != nil {
			return nil, err
		} else if latest == nil {
			return nil, errors.New("it was deleted while it was compared; run again")
		}
		(&unstructured.Unstructured{Object: candidate}).SetResourceVersion(latest.GetResourceVersion())
	}
}

// takeOver writes the move. It fails with a conflict if the object has changed since it was read.
func (p *Plan) takeOver(ctx context.Context, it *item) error {
	metadata := map[string]any{"resourceVersion": it.live.GetResourceVersion(), "managedFields": it.takeover.managedFields}
	for _, m := range it.takeover.markers {
		_ = unstructured.SetNestedField(metadata, nil, m.section, m.key)
	}
	if _, err := p.client.Merge(ctx, it.Address, map[string]any{"metadata": metadata}); err != nil {
		return err
	}
	if name := annotation(it.live.Object, helmReleaseAnnotation); name != "" {
		forget := cluster.Kubectl(annotation(it.live.Object, helmNamespaceAnnotation), "delete", "secret", "-l", "owner=helm,name="+name)
		p.note("adopted from Helm. 'helm uninstall' would still delete the objects; make Helm forget them with:\n  " + forget)
	}
	return nil
}
