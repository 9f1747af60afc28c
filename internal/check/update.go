package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// update merges content into the old object as a forced apply does, and judges
// the change. asNew is what the server would say if there were no old object.
func (c *Checker) update(ctx context.Context, k *kind, content, oldContent map[string]any, asNew []fault) []fault {
	old, err := c.stored(ctx, k, oldContent)
	if err != nil {
		return append(asNew, fault{rule: "old-object", message: "cannot read the object that this one replaces: " + err.Error()})
	}
	object, err := c.merge(k, old.DeepCopyObject(), content)
	if err != nil {
		return append(asNew, errorFaults(err)...)
	}
	metadata, was := accessor(object), accessor(old)
	metadata.SetNamespace(request.NamespaceValue(ctx))
	metadata.SetGeneration(was.GetGeneration())
	metadata.SetCreationTimestamp(was.GetCreationTimestamp())
	metadata.SetDeletionTimestamp(was.GetDeletionTimestamp())
	metadata.SetDeletionGracePeriodSeconds(was.GetDeletionGracePeriodSeconds())
	faults := k.admit(ctx, object, old)
	keepingTolerations(object, func() { k.strategy.PrepareForUpdate(ctx, object, old) })
	faults = append(faults, fieldFaults(rest.ValidateUpdate(ctx, object, old, k.strategy))...)
	if !slices.ContainsFunc(faults, fault.isError) {
		return append(faults, warningFaults(k.strategy.WarningsOnUpdate(ctx, object, old))...)
	}
	anyway := map[[2]string]bool{}
	for _, f := range asNew {
		anyway[[2]string{f.field, f.message}] = true
	}
	for i, f := range faults {
		if f.isError() && !anyway[[2]string{f.field, f.message}] {
			faults[i].rule = RuleImmutable
		}
	}
	return faults
}

// stored returns the old object as the server holds it. A manifest is first
// applied, so that it gains what the server adds and has its fields' owner.
func (c *Checker) stored(ctx context.Context, k *kind, content map[string]any) (old runtime.Object, err error) {
	if gvk := gvkOf(content); gvk != k.gvk {
		if builtin := builtins()[gvk]; builtin != nil {
			k = builtin()
		} else {
			content = maps.Clone(content)
			content["apiVersion"] = k.gvk.GroupVersion().String()
		}
	}
	if uid, _, _ := unstructured.NestedString(content, "metadata", "uid"); uid != "" {
		old, _, err = k.decode(content)
	} else {
		// The old object may have fields that its schema has since lost.
		content, _, _ = k.shape.Verify(withoutServerFields(content), newestMinor())
		if old, err = c.merge(k, k.empty(), content); err == nil {
			k.create(ctx, old)
			settle(old)
		}
	}
	if err != nil {
		return nil, err
	}
	accessor(old).SetNamespace(request.NamespaceValue(ctx))
	accessor(old).SetResourceVersion("1")
	return old, nil
}

// settle gives a new object the status that controllers soon would, where the rules for updates read it.
func settle(object runtime.Object) {
	switch object := object.(type) {
	case *core.PersistentVolumeClaim:
		object.Status.Phase, object.Status.Capacity = core.ClaimBound, object.Spec.Resources.Requests
	case *apiextensions.CustomResourceDefinition:
		established := apiextensions.CustomResourceDefinitionCondition{Type: apiextensions.Established, Status: apiextensions.ConditionTrue}
		apiextensions.SetCRDCondition(object, established)
	}
}

func (c *Checker) merge(k *kind, live runtime.Object, content map[string]any) (runtime.Object, error) {
	merger, err := k.merger()
	if err != nil {
		return nil, fmt.Errorf("preparing to merge: %w", err)
	}
	return merger.Apply(live, &unstructured.Unstructured{Object: copyJSON(content).(map[string]any)}, c.options.FieldManager, true)
}

func (k *kind) resetFields() map[fieldpath.APIVersion]fieldpath.Filter {
	if strategy, ok := k.strategy.(rest.ResetFieldsStrategy); ok {
		return fieldpath.NewExcludeFilterSetMap(strategy.GetResetFields())
	}
	return nil
}
