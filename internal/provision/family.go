package provision

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/hosts"
	"davit.dev/davit/internal/topology"
)

const (
	// ownerLabel finds a deployment's children on the API server itself.
	ownerLabel = api.Group + "/owner"
	// annotationNoDrain marks a container that goes with its whole deployment.
	annotationNoDrain = api.Group + "/no-drain"
	parallelWrites    = 16
)

// family is a deployment and its children, as one pass sees them.
type family struct {
	*store
	deployment *object
	observed   []topology.Observed
	members    map[api.Ref]*member
}

type member struct {
	*object
	spec   api.Child
	status status
	// stale says that this pass has written its spec, so that its status is about another.
	stale bool
}

func (s *store) family(ctx context.Context, deployment *object) (*family, error) {
	children, err := s.children(ctx, deployment.GetNamespace(), byDeployment, deployment.GetName())
	f := &family{store: s, deployment: deployment, members: map[api.Ref]*member{}}
	for i := range children {
		child := &children[i]
		spec, _ := specOf[api.Child](child) // one that cannot be read is written anew, or removed
		state, ref := statusOf(child), api.Ref{Kind: child.GetKind(), Name: child.GetName()}
		if reason := state.condition().Reason; (reason == driver.Stalled || reason == driver.Failing) &&
			state.HostGeneration != s.hostGeneration(ctx, child.GetNamespace(), spec.Parent.Host) {
			state.Conditions = nil // the Host has changed since, which may be the cure
		}
		f.members[ref] = &member{object: child, spec: spec, status: state}
		observed := topology.Observed{
			Child: topology.Child{Ref: ref, Spec: spec},
			Ready: f.ready(ref), Working: state.WorkingSince != nil, Proven: state.Proven, Deleting: deleting(child),
		}
		if observed.Working {
			observed.ReadyFor = time.Since(state.WorkingSince.Time)
		}
		f.observed = append(f.observed, observed)
	}
	return f, err
}

func (f *family) ready(ref api.Ref) bool {
	m := f.members[ref]
	return m != nil && !m.stale && !deleting(m.object) && m.status.readyAt(m.GetGeneration())
}

func (f *family) owners() []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(f.deployment, f.deployment.GroupVersionKind())}
}

// bringTo writes the planned children, a kind at a time, and deletes the others.
func (f *family) bringTo(ctx context.Context, model *topology.Model, plan *topology.Plan) error {
	isNewVM := func(child topology.Child) bool { return child.Kind == api.KindVM && f.members[child.Ref] == nil }
	if slices.ContainsFunc(plan.Children, isNewVM) {
		if err := f.makeKeys(ctx); err != nil {
			return err
		}
	}
	planned := map[api.Ref]bool{}
	for _, kind := range childKinds() {
		var writes errgroup.Group
		writes.SetLimit(parallelWrites)
		for _, child := range plan.Children {
			if child.Kind == kind {
				planned[child.Ref] = true
				writes.Go(func() error { return f.write(ctx, child) })
			}
		}
		if err := writes.Wait(); err != nil {
			return err
		}
	}
	return f.remove(ctx, func(ref api.Ref) bool { return !planned[ref] }, func(m *member) bool {
		// A volume or VM that has only moved has not been given up.
		return !slices.ContainsFunc(model.Volumes, func(v api.Volume) bool { return m.spec.Volume != nil && v.Name == m.spec.Name }) &&
			!slices.ContainsFunc(model.NestedVMs, func(vm api.VM) bool { return m.spec.VM != nil && vm.Name == m.spec.Name })
	})
}

func (f *family) makeKeys(ctx context.Context) error {
	seed := make([]byte, 32)
	_, _ = rand.Read(seed) // never fails
	secret := &corev1.Secret{Data: map[string][]byte{"seed": seed}}
	secret.Namespace, secret.Name = f.deployment.GetNamespace(), hosts.KeysSecret(f.deployment.GetName())
	secret.OwnerReferences = f.owners()
	err := f.client.Create(ctx, secret)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	// It may be left from a deployment of this name that has just gone, and about to be collected.
	return f.patchMetadata(ctx, secret, map[string]any{"ownerReferences": f.owners()})
}

func (f *family) patchMetadata(ctx context.Context, target client.Object, metadata map[string]any) error {
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err != nil {
		return err
	}
	return f.client.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))
}

func (f *family) write(ctx context.Context, child topology.Child) error {
	wanted, err := json.Marshal(child.Spec)
	if err != nil {
		return err
	}
	existing, target := f.members[child.Ref], newObject(child.Kind)
	if existing != nil {
		present, err := json.Marshal(existing.spec)
		if err != nil || deleting(existing.object) || string(present) == string(wanted) && metav1.IsControlledBy(existing.object, f.deployment) {
			return err
		}
		existing.stale, target = true, existing.DeepCopy()
	}
	var spec map[string]any
	if err := utiljson.Unmarshal(wanted, &spec); err != nil {
		return err
	}
	target.Object["spec"] = spec
	target.SetOwnerReferences(f.owners())
	if existing != nil {
		return f.client.Update(ctx, target)
	}
	target.SetNamespace(f.deployment.GetNamespace())
	target.SetName(child.Name)
	target.SetLabels(map[string]string{ownerLabel: child.Spec.Owner})
	target.SetFinalizers([]string{finalizer})
	return f.client.Create(ctx, target)
}

// remove deletes the chosen children, and passes on consent to delete the data of those given up.
// VMs go first, so that what is inside them knows that it goes with them.
func (f *family) remove(ctx context.Context, chosen func(api.Ref) bool, givenUp func(*member) bool) error {
	for _, vms := range []bool{true, false} {
		var deletes errgroup.Group
		deletes.SetLimit(parallelWrites)
		for ref, m := range f.members {
			if !chosen(ref) || deleting(m.object) || (ref.Kind == api.KindVM) != vms {
				continue
			}
			m.stale = true
			annotations := map[string]string{}
			if says(f.deployment, api.AnnotationDeleteData) && (m.spec.Volume != nil || m.spec.VM != nil) && givenUp(m) {
				annotations[api.AnnotationDeleteData] = "true"
			}
			if deleting(f.deployment) && m.spec.Container != nil {
				annotations[annotationNoDrain] = "true"
			}
			deletes.Go(func() error {
				target := m.DeepCopy()
				if len(annotations) > 0 {
					if err := f.patchMetadata(ctx, target, map[string]any{"annotations": annotations}); err != nil {
						return client.IgnoreNotFound(err)
					}
				}
				return client.IgnoreNotFound(f.client.Delete(ctx, target))
			})
		}
		if err := deletes.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// removeAll reports whether the last child is gone, by the API server's word rather than the cache's.
func (f *family) removeAll(ctx context.Context) (bool, error) {
	if len(f.members) > 0 {
		return false, f.remove(ctx, func(api.Ref) bool { return true }, func(*member) bool { return true })
	}
	owner := topology.Owner(f.deployment.GetNamespace(), f.deployment.GetName())
	for _, kind := range childKinds() {
		list := &unstructured.UnstructuredList{Object: newObject(kind + "List").Object}
		err := f.live.List(ctx, list, client.InNamespace(f.deployment.GetNamespace()), client.MatchingLabels{ownerLabel: owner}, client.Limit(1))
		if err != nil || len(list.Items) > 0 {
			return false, err
		}
	}
	return true, nil
}
