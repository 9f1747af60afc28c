package deploy

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/readiness"
)

// ancestry follows owner references upwards from objects that must be kept.
type ancestry struct {
	client  *cluster.Client
	doomed  map[types.UID]*item
	visited map[types.UID]bool
	reasons map[*item]string
	// blind says what could not be read, and so may hide a path.
	blind string
}

// cascades finds the items whose deletion would make the garbage collector delete something that is kept.
func (p *Plan) cascades(ctx context.Context, items []*item) (map[*item]string, error) {
	if p.options.DeleteKept || len(items) == 0 {
		return nil, nil
	}
	a := &ancestry{client: p.client, doomed: map[types.UID]*item{}, visited: map[types.UID]bool{}, reasons: map[*item]string{}}
	var namespaces []string
	for _, it := range items {
		a.doomed[it.live.GetUID()], namespaces = it, append(namespaces, it.Namespace)
	}
	var queries []cluster.Query
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		queries = append(queries, cluster.Query{Resource: cluster.Claims, Namespace: namespace})
		// Only a cluster-scoped object can own another, and it can own claims anywhere.
		if namespace == "" {
			queries = append(queries, cluster.Query{Resource: cluster.Volumes}, cluster.Query{Resource: cluster.Namespaces}, cluster.Query{Resource: cluster.CRDs})
		}
	}

	var precious []*unstructured.Unstructured
	for _, it := range slices.Concat(p.items, p.dropped) {
		if it.live != nil && (it.action == Keep || keepMark(it.live.Object) != "") {
			precious = append(precious, it.live)
		}
	}
	err := each(ctx, queries, func(query cluster.Query) error {
		query.MetadataOnly = true
		found, _, err := p.client.ListAll(ctx, query)
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if apierrors.IsForbidden(err) {
			a.blind, err = query.GroupResource().String(), nil
		}
		for _, object := range found {
			precious = append(precious, object)
		}
		return err
	})
	for _, object := range precious {
		if err == nil {
			err = a.climb(ctx, object, object)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("look for data that would be deleted too: %w", err)
	}
	for _, it := range items {
		if a.blind != "" && a.reasons[it] == "" && (it.stage() == customResources || it.Kind == "StatefulSet" && deletesClaims(it)) {
			a.reasons[it] = "it may own data, and you may not read " + a.blind + " to find out"
		}
	}
	return a.reasons, nil
}

func deletesClaims(statefulSet *item) bool {
	return textAt(statefulSet.live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

func (a *ancestry) climb(ctx context.Context, from, precious *unstructured.Unstructured) error {
	for _, reference := range from.GetOwnerReferences() {
		if a.visited[reference.UID] {
			continue
		}
		resource, err := a.client.AnyVersion(ctx, schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind))
		var owner *unstructured.Unstructured
		if err == nil {
			owner, err = a.client.Get(ctx, cluster.Address{Resource: resource, Namespace: from.GetNamespace(), Name: reference.Name})
		}
		switch {
		case apierrors.IsForbidden(err):
			a.blind = resource.GroupResource().String()
		case apierrors.IsServiceUnavailable(err): // an aggregated API is down
			a.blind = reference.APIVersion
		case err != nil && !meta.IsNoMatchError(err):
			return err
		case owner != nil && isScratchOf(from, owner):
			continue
		}
		a.visited[reference.UID] = true
		if it := a.doomed[reference.UID]; it != nil {
			a.reasons[it] = fmt.Sprintf("deleting it would delete %s %s", precious.GetKind(), precious.GetName())
		}
		if owner != nil && owner.GetUID() == reference.UID {
			if err := a.climb(ctx, owner, precious); err != nil {
				return err
			}
		}
	}
	return nil
}

// isScratchOf reports whether a claim is a pod's ephemeral volume, which every restart of the pod discards anyway.
func isScratchOf(claim, pod *unstructured.Unstructured) bool {
	return pod.GroupVersionKind().GroupKind() == podKind && slices.ContainsFunc(mapsAt(pod.Object, "spec", "volumes"), func(volume readiness.Fields) bool {
		return volume["ephemeral"] != nil && claim.GetName() == pod.GetName()+"-"+textAt(volume, "name")
	})
}
