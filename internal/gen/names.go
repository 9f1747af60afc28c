package gen

import (
	"cmp"
	"maps"
	"slices"

	"davit.dev/davit/internal/schema"
)

// Named is an object type that a target declares once, however often it is used.
type Named struct {
	Name string
	Type *schema.Type
	// Kubernetes is the built-in type that this one is, or is a copy of; else nil.
	Kubernetes *schema.Type
	// Kind is the first kind that uses the type.
	Kind *schema.Kind
	// Imported is set on a Kubernetes type that the target takes from a library.
	Imported bool
}

// Doc describes the type. A copy of a Kubernetes type has only the words of one field that holds it.
func (n *Named) Doc() []string {
	if n.Type.Description == "" {
		return nil
	}
	return []string{cmp.Or(n.Kubernetes, n.Type).Description}
}

// Naming is a target's rules for the names in one scope.
type Naming struct {
	// Reserved reports the names that the language or the scope already uses.
	Reserved func(name string) bool
	// WithKind starts names with the kind's, for a scope that holds several kinds.
	WithKind bool
	// Imports reports whether a library supplies a type, given the one in Kubernetes that it copies.
	Imports func(t, kubernetes *schema.Type) bool
}

// Names gives every object type under some kinds a distinct name.
type Names struct {
	// Declared lists the types in reading order: each kind's own, depth first, and then Kubernetes'.
	Declared []*Named
	of       map[*schema.Type]*Named
}

// Of returns the declaration of an object type that is not free-form; else nil.
func (n *Names) Of(t *schema.Type) *Named { return n.of[t] }

// Name names a type after its title, the Kubernetes type that it copies, or its
// field. Shallower types choose first; on a clash a type takes its parent's name
// as a prefix, and then a number. Types that would have the same name and are
// alike in everything share one declaration.
func Name(kinds []*schema.Kind, naming Naming) *Names {
	n := namer{
		Names: &Names{of: map[*schema.Type]*Named{}}, Naming: naming, numbering: Numbering{},
		copies: map[*schema.Type]*schema.Type{}, taken: map[string]bool{}, shared: map[sharing]*Named{},
	}
	var queue []*Named
	for _, kind := range kinds {
		maps.Copy(n.copies, schema.Recognise(kind.Root))
		queue = append(queue, &Named{Name: Pascal(kind.Name), Type: kind.Root, Kind: kind})
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, field := range queue[0].Type.Fields {
			if named := n.declare(queue[0], field); named != nil {
				queue = append(queue, named)
			}
		}
	}
	listed := map[*Named]bool{}
	for _, kind := range kinds {
		n.list(kind.Root, listed)
	}
	own := slices.DeleteFunc(slices.Clone(n.Declared), func(d *Named) bool { return d.Kubernetes != nil })
	n.Declared = append(own, slices.DeleteFunc(n.Declared, func(d *Named) bool { return d.Kubernetes == nil })...)
	return n.Names
}

type namer struct {
	*Names
	Naming
	copies     map[*schema.Type]*schema.Type
	taken      map[string]bool
	shared     map[sharing]*Named
	identities identities
	numbering  Numbering
}

type sharing struct {
	name     string
	identity int
}

// declare names a field's type, and returns it if its own fields are yet to be named.
func (n *namer) declare(parent *Named, field schema.Field) *Named {
	t := field.Type.Member()
	if t.Shape != schema.Object || t.FreeForm() || n.of[t] != nil {
		return nil
	}
	named := &Named{Type: t, Kind: parent.Kind, Kubernetes: n.copies[t]}
	if t.ID != "" {
		named.Kubernetes = t
	}
	if named.Kubernetes != nil && n.Imports != nil && n.Imports(t, named.Kubernetes) {
		named.Imported, n.of[t] = true, named
		return nil
	}
	base, prefix := n.baseName(named, field)
	key := sharing{prefix + base, n.identities.ofObject(t, named.Kubernetes == nil)}
	if same := n.shared[key]; same != nil {
		n.of[t] = same
		return nil
	}
	named.Name = prefix + base
	if n.taken[named.Name] || n.WithKind && n.Reserved(named.Name) {
		named.Name = parent.Name + base
	}
	named.Name = n.numbering.Next(named.Name, func(name string) bool { return n.taken[name] || n.Reserved(name) })
	n.taken[named.Name], n.shared[key], n.of[t] = true, named, named
	return named
}

func (n *namer) baseName(named *Named, field schema.Field) (base, prefix string) {
	switch title := named.Type.Title; {
	case IsIdentifier(title) && !n.Reserved(Pascal(title)):
		return Pascal(title), ""
	case named.Kubernetes != nil:
		return named.Kubernetes.ShortID(), ""
	case n.WithKind:
		prefix = Pascal(named.Kind.Name)
	}
	if field.Type != named.Type {
		return Pascal(singular(field.Name)), prefix
	}
	return Pascal(field.Name), prefix
}

func (n *namer) list(t *schema.Type, listed map[*Named]bool) {
	for _, field := range t.Fields {
		if named := n.of[field.Type.Member()]; named != nil && !named.Imported && !listed[named] {
			listed[named] = true
			n.Declared = append(n.Declared, named)
			n.list(named.Type, listed)
		}
	}
}

// FieldNames returns the wire name of every field under a type.
func FieldNames(root *schema.Type) map[string]bool {
	names, seen := map[string]bool{}, map[string]bool{}
	var visit func(t *schema.Type)
	visit = func(t *schema.Type) {
		if t.ID != "" && seen[t.ID] {
			return
		}
		seen[t.ID] = true
		for _, field := range t.Fields {
			names[field.Name] = true
			visit(field.Type.Member())
		}
	}
	visit(root)
	return names
}
