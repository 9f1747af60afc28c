package xos

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"davit.dev/davit/internal/document"
)

// get reads the cache, which fails only for want of the record or when the server is stopping.
func (s *synchronizer) get(k key) (record, bool) {
	r := newRecord(k.kind)
	err := s.cache.Get(context.Background(), client.ObjectKey{Namespace: k.namespace, Name: k.name}, r.Unstructured, client.UnsafeDisableDeepCopy)
	return r, err == nil
}

// list reads the cache, and sorts by name. An empty namespace is all, and an empty index is no filter.
func (s *synchronizer) list(kind, namespace, index, value string) []record {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kindOf(kind + "List"))
	options := []client.ListOption{client.InNamespace(namespace), client.UnsafeDisableDeepCopy}
	if index != "" {
		options = append(options, client.MatchingFields{index: value})
	}
	if err := s.cache.List(context.Background(), list, options...); err != nil {
		panic(err) // the informers and indexes exist before any controller starts
	}
	records := make([]record, len(list.Items))
	for i := range list.Items {
		records[i] = record{&list.Items[i]}
	}
	slices.SortFunc(records, func(a, b record) int { return strings.Compare(a.GetName(), b.GetName()) })
	return records
}

func (s *synchronizer) index(ctx context.Context, kind, name string, value func(record) string) error {
	return s.cache.IndexField(ctx, newRecord(kind).Unstructured, name, func(object client.Object) []string {
		if text := value(asRecord(object)); text != "" {
			return []string{text}
		}
		return nil
	})
}

// find returns a record of the pass's namespace, unless it is missing or being deleted.
func (p *pass) find(kind, name string) (record, bool) {
	k := key{kind, p.GetNamespace(), name}
	p.s.reads.note(p.key(), read{specOf, k})
	r, found := p.s.get(k)
	if found = found && !r.deleting(); !found && kind == kindService {
		return p.find(kindKubernetesService, name)
	}
	return r, found
}

// follow returns the record that a link names, or says that it is awaited.
func (p *pass) follow(from record, link string) (record, error) {
	kind, name := p.s.models[from.GetKind()].links[link], from.text(link)
	if name == "" {
		return record{}, failure("%s has no %s", from, link)
	}
	r, found := p.find(kind, name)
	if !found {
		if kind == kindService {
			kind = "Service or KubernetesService"
		}
		return r, waiting("waiting for %s %s, which does not exist in namespace %s", kind, name, p.GetNamespace())
	}
	return r, nil
}

// linking returns the records of a kind whose link names a record, without those being deleted.
func (p *pass) linking(kind, link string, to record) []record {
	p.s.reads.note(p.key(), read{link, key{kind, p.GetNamespace(), to.GetName()}})
	return slices.DeleteFunc(p.s.list(kind, p.GetNamespace(), link, to.GetName()), record.deleting)
}

// statusOf returns another record's status, and has the pass repeated when that changes.
func (p *pass) statusOf(r record) map[string]any {
	p.s.reads.note(p.key(), read{statusOf, r.key()})
	r, _ = p.s.get(r.key())
	return document.Field[map[string]any](r.Object, "status")
}

// awaitApplied says which of some records has yet to put its object in place, and why.
func (p *pass) awaitApplied(records ...record) error {
	for _, r := range records {
		if !r.active() {
			continue
		}
		status := p.statusOf(r)
		if status["observedGeneration"] != r.GetGeneration() {
			return waiting("waiting for %s", r)
		}
		if !isApplied(status) {
			return waiting("waiting for %s: %s", r, status["backend_status"])
		}
	}
	return nil
}

// namespaceOf returns the Namespace of a record's trust domain, once that exists.
func (p *pass) namespaceOf(r record) (string, error) {
	domain, err := p.follow(r, "trust_domain")
	if err != nil {
		return "", err
	}
	return domain.name(), p.awaitApplied(domain)
}

// eachLink visits the link fields, of any kind, that name the target kind.
func (s *synchronizer) eachLink(target string, visit func(kind, link string)) {
	for kind, m := range s.models {
		for link, to := range m.links {
			if to == target {
				visit(kind, link)
			}
		}
	}
}
