package deploy

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilwait "k8s.io/apimachinery/pkg/util/wait"

	"davit.dev/davit/internal/manifest"
)

func (p *Plan) namespace(it *item) *item {
	return p.byID[identity{GroupKind: namespaceKind, name: it.Namespace}]
}

func (p *Plan) namespaceArrives(it *item) bool {
	namespace := p.namespace(it)
	return namespace != nil && namespace.progress < committed && (namespace.action == Create || namespace.action == Replace)
}

func (p *Plan) definition(it *item) *item {
	return p.byID[identity{GroupKind: crdKind, name: it.GroupResource().String()}]
}

func (p *Plan) definitionChanges(it *item) bool {
	crd := p.definition(it)
	return crd != nil && crd.progress < committed && crd.redefines()
}

// redefines reports whether a write is more than new labels or a new owner.
func (it *item) redefines() bool { return it.writes() && !it.sameSpec }

// admittedAgainst gives, for kinds that admission consults, the words by which its refusals show it.
var admittedAgainst = map[schema.GroupKind][]string{
	namespaceKind:            {"PodSecurity", `serviceaccount "default" not found`},
	{Kind: "ServiceAccount"}: {"error looking up service account"},
	quotaKind:                {"quota"},
	{Kind: "LimitRange"}:     {"usage per", "must specify"},
	{Group: "scheduling.k8s.io", Kind: "PriorityClass"}:       {"no PriorityClass"},
	{Group: "node.k8s.io", Kind: "RuntimeClass"}:              {"RuntimeClass"},
	{Group: "storage.k8s.io", Kind: "StorageClass"}:           {"must support resize"},
	{Group: "rbac.authorization.k8s.io", Kind: "Role"}:        {`.rbac.authorization.k8s.io "`},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}: {`.rbac.authorization.k8s.io "`},
}

// awaitsBundle reports whether a refusal may come from the absence, or old state, of something that the bundle writes earlier.
func (p *Plan) awaitsBundle(it *item, err error) bool {
	if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) || isDenied(err) {
		return false
	}
	for kind, words := range admittedAgainst {
		if p.pending[kind] && kind != it.groupKind() && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(err.Error(), word) }) {
			return true
		}
	}
	return false
}

// goesWithContainer reports whether the bundle's Namespace or CRD is being deleted, and will take the live object along.
func (p *Plan) goesWithContainer(it *item) bool {
	return slices.ContainsFunc([]*item{p.namespace(it), p.definition(it)}, func(container *item) bool {
		return container != nil && container.live != nil && container.live.GetDeletionTimestamp() != nil
	})
}

// awaitDefinitions returns when the CRDs are Established and discovery, which follows later, lists their kinds.
func (p *Plan) awaitDefinitions(ctx context.Context, crds []*item) error {
	if err := p.await(ctx, crds); err != nil {
		return err
	}
	return each(ctx, where(crds, (*item).redefines), func(crd *item) error {
		kinds := slices.Collect(maps.Keys(promisedResources([]*manifest.Object{crd.source})))
		// A kind that stays missing is named when its first object is written.
		_ = utilwait.PollUntilContextTimeout(ctx, 50*time.Millisecond, cacheLag, true, func(ctx context.Context) (bool, error) {
			served, err := p.client.Resources(ctx, kinds)
			return len(served) == len(kinds), err
		})
		return ctx.Err()
	})
}
