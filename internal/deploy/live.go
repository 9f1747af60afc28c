package deploy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/release"
)

const (
	// fewObjects are fetched one by one, since their neighbours may be many and large.
	fewObjects = 12
	// strangersPerObject is how many other objects a list may bring for each that is wanted.
	strangersPerObject = 20
)

func (p *Plan) readLive(ctx context.Context) error {
	absent := map[cluster.Resource]bool{}
	for _, it := range p.items {
		if it.served || absent[it.Resource] {
			continue
		}
		// The bundle's CRD may only be adding a version to a kind that has objects.
		resource, err := p.client.AnyVersion(ctx, it.source.GVK())
		if meta.IsNoMatchError(err) {
			absent[it.Resource] = true
			continue
		}
		if err == nil {
			it.live, err = p.client.Get(ctx, cluster.Address{Resource: resource, Namespace: it.Namespace, Name: it.Name})
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", it, err)
		}
	}
	p.presumeAbsent()
	err := p.read(ctx, append(where(p.items, func(it *item) bool { return it.served && !it.unread && p.leads(it) }), p.dropped...))
	for _, it := range where(p.items, func(it *item) bool { return !p.leads(it) }) {
		it.live = p.byID[it.identity()].live.DeepCopy()
	}
	return err
}

// presumeAbsent spares the reads of what Options.Absent calls absent. It does not in a bundle with
// hooks, which would run again after a wrong guess, nor for custom kinds, whose server may not honour ifAbsent.
func (p *Plan) presumeAbsent() {
	if p.options.Absent == nil || slices.ContainsFunc(p.items, func(it *item) bool { return it.hook != nil }) {
		return
	}
	for _, it := range p.items {
		it.unread = it.served && it.stage() != customResources && p.options.Absent(it.Address)
	}
}

// ifAbsent adds a resource version that no object has. An apply that creates ignores it, and any other is a conflict.
func ifAbsent(content map[string]any) map[string]any {
	content, metadata := maps.Clone(content), withEntries(mapAt(content, "metadata"))
	content["metadata"], metadata["resourceVersion"] = metadata, "1"
	return content
}

// read sets each item's live object, with as few requests as rights allow.
func (p *Plan) read(ctx context.Context, items []*item) error {
	wide := func(it *item) cluster.Query { return cluster.Query{Resource: it.Resource} }
	narrow := func(it *item) cluster.Query { return cluster.Query{Resource: it.Resource, Namespace: it.Namespace} }
	namespaces := map[string]bool{}
	for _, it := range items {
		namespaces[it.Namespace] = true
	}
	var err error
	if len(namespaces) > fewObjects {
		if items, err = p.readByLists(ctx, items, wide); err != nil {
			return err
		}
	}
	if items, err = p.readByLists(ctx, items, narrow); err != nil {
		return err
	}
	return each(ctx, items, func(it *item) (err error) {
		if it.live, err = p.client.Get(ctx, it.Address); err != nil {
			return fmt.Errorf("read %s: %w", it, err)
		}
		return nil
	})
}

// readByLists returns the items for which a list was not worth it, or not allowed.
func (p *Plan) readByLists(ctx context.Context, items []*item, queryFor func(*item) cluster.Query) (left []*item, err error) {
	groups := map[cluster.Query][]*item{}
	for _, it := range items {
		groups[queryFor(it)] = append(groups[queryFor(it)], it)
	}
	err = each(ctx, slices.Collect(maps.Keys(groups)), func(query cluster.Query) error {
		listed, err := p.list(ctx, query, groups[query])
		if !listed {
			p.mutex.Lock()
			defer p.mutex.Unlock()
			left = append(left, groups[query]...)
		}
		return err
	})
	return left, err
}

func (p *Plan) list(ctx context.Context, query cluster.Query, items []*item) (whole bool, err error) {
	if len(items) <= fewObjects {
		return false, nil
	}
	wanted := make(map[[2]string]*item, len(items))
	for _, it := range items {
		wanted[[2]string{it.Namespace, it.Name}] = it
	}
	if items[0].groupKind() == secretKind {
		query.Fields = "type!=" + release.SecretType
	}
	allowance := strangersPerObject * len(items)
	err = p.client.List(ctx, query, func(page cluster.Page) bool {
		if page.First {
			for _, it := range items {
				it.live = nil
			}
		}
		for _, content := range page.Items {
			object := &unstructured.Unstructured{Object: content}
			if it := wanted[[2]string{object.GetNamespace(), object.GetName()}]; it != nil {
				it.live = object
			}
		}
		whole, allowance = page.Continue == "", allowance-len(page.Items)
		return allowance > 0
	})
	if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("list %s: %w", query.GroupResource(), err)
	}
	return whole, nil
}

// slim drops the record of our own fields, which is most of an object's memory and has served its purpose.
func slim(object *unstructured.Unstructured) {
	for _, entry := range mapsAt(object.Object, "metadata", "managedFields") {
		if entry["manager"] == cluster.FieldManager {
			delete(entry, "fieldsV1")
		}
	}
}
