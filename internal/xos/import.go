package xos

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/xos/podevents"
)

// The labels of imported records.
const (
	importedLabel     = group + "/imported"
	podNamespaceLabel = group + "/pod-namespace"
	podUIDLabel       = group + "/pod-uid"
)

const (
	subjectIndex  = "/subject"
	identityIndex = "/identity"
	// unusedLife is the least age at which an imported record goes for want of users.
	unusedLife = 10 * time.Second
)

func importedSubject(r record) string {
	if !r.imported() {
		return ""
	}
	labels := r.GetLabels()
	return labels[podNamespaceLabel] + "/" + labels[podUIDLabel]
}

// identity is what makes two records of a kind the same thing.
func identity(r record) string {
	return r.name() + "\n" + r.text("trust_domain") + "\n" + r.text("tag")
}

func (p *pull) index(ctx context.Context, kind string) error {
	switch kind {
	case kindInstance:
		return p.synchronizer.index(ctx, kind, subjectIndex, importedSubject)
	case kindTrustDomain, kindPrincipal, kindSlice, kindImage:
		return p.synchronizer.index(ctx, kind, identityIndex, identity)
	}
	return nil
}

func newImport(kind, namespace string, spec map[string]any) record {
	r := newRecord(kind)
	r.SetNamespace(namespace)
	r.SetLabels(map[string]string{importedLabel: "true"})
	for name, value := range spec {
		if value == "" {
			delete(spec, name)
		}
	}
	spec["xos_managed"], r.Object["spec"] = false, spec
	return r
}

// importPod returns a pod's record, after making it and whatever it links to.
func (p *pull) importPod(ctx context.Context, namespace string, pod *podevents.Pod) (record, error) {
	var failed error
	obtain := func(kind string, spec map[string]any) string {
		name, err := p.obtainImport(ctx, newImport(kind, namespace, spec))
		failed = cmp.Or(failed, err)
		return name
	}
	name := uniqueLabel(pod.Name, pod.Subject())
	r, found := p.get(key{kindInstance, namespace, name})

	repository, tag := splitImage(pod.Image)
	links := map[string]any{"image": obtain(kindImage, map[string]any{"name": repository, "tag": tag, "kind": "container"})}
	// The owner is looked up again only if the slice, or what it links to, has gone.
	if links["slice"] = r.text("slice"); !p.linksExist(key{kindSlice, namespace, r.text("slice")}) {
		slice, err := p.sliceOf(ctx, namespace, pod)
		if err != nil {
			return r, err
		}
		domain := obtain(kindTrustDomain, map[string]any{"name": pod.Namespace, "owner": p.ownerFor(namespace, pod.Namespace)})
		if failed != nil {
			return r, failed
		}
		slice["trust_domain"] = domain
		slice["principal"] = obtain(kindPrincipal, map[string]any{"name": cmp.Or(pod.ServiceAccount, "default"), "trust_domain": domain})
		if failed == nil {
			links["slice"] = obtain(kindSlice, slice)
		}
	}
	records := p.records(kindInstance, namespace)
	var err error
	switch {
	case failed != nil:
		return r, failed
	case !found:
		links["name"], links["owner"] = pod.Name, p.ownerFor(namespace, pod.Namespace)
		r = newImport(kindInstance, namespace, links)
		r.SetName(name)
		r.SetLabels(map[string]string{importedLabel: "true", podNamespaceLabel: pod.Namespace, podUIDLabel: pod.UID})
		r.Unstructured, err = records.Create(ctx, r.Unstructured, metav1.CreateOptions{})
	case r.text("image") != links["image"] || r.text("slice") != links["slice"]:
		patch, _ := json.Marshal(map[string]any{"spec": links}) // strings always encode
		r.Unstructured, err = records.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return r, err
}

func (p *pull) linksExist(k key) bool {
	r, found := p.get(k)
	for _, link := range []string{"trust_domain", "principal"} {
		if found && r.text(link) != "" {
			found = p.linksExist(key{p.models[k.kind].links[link], k.namespace, r.text(link)})
		}
	}
	return found
}

func (p *pull) ownerFor(namespace, podNamespace string) string {
	for _, service := range p.list(kindKubernetesService, namespace, "", "") {
		selected := service.texts("namespaces")
		if slices.Contains(selected, podNamespace) || slices.Contains(selected, allNamespaces) {
			return service.GetName()
		}
	}
	return ""
}

// obtainImport returns the name of a record of the same thing, which it makes
// if there is none. Its names never clash with those that users choose.
func (p *pull) obtainImport(ctx context.Context, want record) (string, error) {
	for _, r := range p.list(want.GetKind(), want.GetNamespace(), identityIndex, identity(want)) {
		if !r.deleting() {
			return r.GetName(), nil
		}
	}
	want.SetName(uniqueLabel(want.name()[strings.LastIndexByte(want.name(), '/')+1:], identity(want)))
	_, err := p.records(want.GetKind(), want.GetNamespace()).Create(ctx, want.Unstructured, metav1.CreateOptions{})
	return want.GetName(), client.IgnoreAlreadyExists(err)
}

// sliceOf gives the spec of the slice that a pod's topmost owner stands for. A pod without one is its own slice.
func (p *pull) sliceOf(ctx context.Context, namespace string, pod *podevents.Pod) (map[string]any, error) {
	const nameLabel = "xos_slice_name"
	actor, err := p.actor(namespace)
	if err != nil {
		return nil, err
	}
	slice := map[string]any{"name": cmp.Or(pod.Labels[nameLabel], pod.Name)}
	// The depth is bounded, since owners can form a ring.
	for owner, depth := pod.Owner, 0; owner != nil && depth < 5; depth++ {
		resource, followed := controllerResource(owner)
		if !followed {
			break
		}
		slice = map[string]any{"name": owner.Name, "controller_kind": owner.Kind}
		live, err := actor.Dynamic.Resource(resource).Namespace(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			break
		} else if err != nil {
			return nil, err
		}
		slice["name"] = cmp.Or(live.GetLabels()[nameLabel], owner.Name)
		if replicas := document.Field[any](live.Object, "spec", "replicas"); replicas != nil {
			slice["controller_replica_count"] = replicas
		}
		owner = metav1.GetControllerOf(live)
	}
	return slice, nil
}

func controllerResource(owner *metav1.OwnerReference) (schema.GroupVersionResource, bool) {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	known := []string{"ReplicaSet.apps", "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch", "CronJob.batch"}
	return schema.GroupVersionResource{Group: kind.Group, Version: "v1", Resource: strings.ToLower(kind.Kind) + "s"},
		slices.Contains(known, kind.GroupKind().String()) && !strings.ContainsAny(owner.Name, "/%")
}

// collectIfUnused deletes an imported record that nothing links to any more.
func (p *pass) collectIfUnused() error {
	used := false
	p.s.eachLink(p.GetKind(), func(kind, link string) { used = used || len(p.linking(kind, link, p.record)) > 0 })
	if used {
		return nil
	}
	if p.again = time.Until(p.GetCreationTimestamp().Add(unusedLife)); p.again > 0 {
		return nil
	}
	p.again = 0
	return cmp.Or(p.s.deleteRecord(p.ctx, p.record), errHandedOver)
}

func (s *synchronizer) deleteRecord(ctx context.Context, r record) error {
	err := s.records(r.GetKind(), r.GetNamespace()).Delete(ctx, r.GetName(), *metav1.NewPreconditionDeleteOptions(string(r.GetUID())))
	return client.IgnoreNotFound(err)
}

func (s *synchronizer) records(kind, namespace string) dynamic.ResourceInterface {
	return s.server.Dynamic.Resource(resourceOf(kind)).Namespace(namespace)
}
