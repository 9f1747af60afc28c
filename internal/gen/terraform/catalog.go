package terraform

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"sync"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/schema"
)

// Catalog holds the kinds that have a data source. It is safe for concurrent use.
type Catalog struct{ entries map[string]*Entry }

// Entry is a kind, whose data source is worked out on first use.
type Entry struct {
	Kind       *schema.Kind
	DataSource func() *DataSource
	// CRD is nil for a built-in kind, and for one of davit's own.
	CRD *manifest.Object
	// Conflict is set if another CRD gives the data source another schema. It
	// matters only to those who use the kind.
	Conflict *diag.Finding
}

// NewCatalog returns the built-in kinds, davit's own, and those of the CRDs among objects.
// The findings are the errors in those CRDs.
func NewCatalog(ctx context.Context, objects []*manifest.Object) (*Catalog, []diag.Finding, error) {
	own, err := schema.Own()
	if err != nil {
		return nil, nil, err
	}
	c := &Catalog{entries: map[string]*Entry{}}
	for _, kinds := range [][]*schema.Kind{schema.Builtin(), own} {
		for _, kind := range kinds {
			c.add(kind, nil)
		}
	}
	type definition struct {
		kinds    []*schema.Kind
		findings []diag.Finding
	}
	crds := slices.DeleteFunc(slices.Clone(objects), func(o *manifest.Object) bool { return !schema.IsCRD(o.Content) })
	definitions, err := gen.Each(ctx, crds, func(crd *manifest.Object) (d definition) {
		d.kinds, d.findings = schema.ReadCRD(crd)
		return d
	})
	var findings []diag.Finding
	for i, d := range definitions {
		findings = append(findings, d.findings...)
		for _, kind := range d.kinds {
			c.add(kind, crds[i])
		}
	}
	return c, slices.DeleteFunc(findings, func(f diag.Finding) bool { return f.Severity != diag.Error }), err
}

func (c *Catalog) add(kind *schema.Kind, crd *manifest.Object) {
	name := DataSourceName(kind.Group, kind.Version, kind.Name)
	switch first := c.entries[name]; {
	case first == nil, first.CRD == nil && !first.Kind.Builtin:
		c.entries[name] = &Entry{Kind: kind, CRD: crd, DataSource: sync.OnceValue(func() *DataSource { return NewDataSource(kind) })}
	case first.CRD != nil && !sameKind(first.Kind, kind):
		conflict := crd.Finding(diag.Error, "", "crd-conflict", fmt.Sprintf("%s is defined differently at %s", name, first.CRD.Position))
		conflict.Fix = "keep one of the two"
		first.Conflict = &conflict
	}
}

func sameKind(a, b *schema.Kind) bool {
	return a.String() == b.String() && a.Namespaced == b.Namespaced && reflect.DeepEqual(a.Root, b.Root)
}

// Named returns the entry of a data source, or nil.
func (c *Catalog) Named(name string) *Entry { return c.entries[name] }

// Find returns the entry of an object's kind, or nil.
func (c *Catalog) Find(object *manifest.Object) *Entry {
	gvk := object.GVK()
	entry := c.entries[DataSourceName(gvk.Group, gvk.Version, gvk.Kind)]
	// Other spellings fold to the same name.
	if entry == nil || entry.Kind.APIVersion() != object.APIVersion() || entry.Kind.Name != gvk.Kind {
		return nil
	}
	return entry
}

// All yields every entry by the name of its data source, in no set order.
func (c *Catalog) All() iter.Seq2[string, *Entry] { return maps.All(c.entries) }
