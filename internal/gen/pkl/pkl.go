// Package pkl prints kinds as Pkl modules.
package pkl

import (
	"context"
	"slices"
	"strings"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// Options are the choices that users have.
type Options struct {
	// K8sVersion, if set, is the release of pkl-k8s to build on.
	K8sVersion string
}

// Generate prints a module for each kind.
func Generate(ctx context.Context, kinds []*schema.Kind, options Options) ([]gen.File, error) {
	return gen.Each(ctx, kinds, func(kind *schema.Kind) gen.File {
		return gen.ModuleFile(kind, ".pkl", []byte(module(kind, options)))
	})
}

type printer struct {
	Options
	strings.Builder
	kind  *schema.Kind
	names *gen.Names
	// imports holds the paths, within pkl-k8s, of the modules in use.
	imports []string
	// helpers and formats hold the names of those in use.
	helpers, formats map[string]bool
	// automata holds those in use, by pattern.
	automata map[string]*gen.Automaton
}

func module(kind *schema.Kind, options Options) string {
	p := &printer{
		Options: options, kind: kind,
		helpers: map[string]bool{}, formats: map[string]bool{}, automata: map[string]*gen.Automaton{},
	}
	naming := gen.Naming{Reserved: p.reserved}
	if options.K8sVersion != "" {
		// The first pass finds the imports, whose names the second must avoid.
		naming.Imports = p.importType
		gen.Name([]*schema.Kind{kind}, naming)
	}
	p.names = gen.Name([]*schema.Kind{kind}, naming)

	p.header()
	p.rootProperties()
	for _, named := range p.names.Declared {
		p.class(named)
	}
	p.output()
	p.writeHelpers()
	p.writeAutomata()
	return p.String()
}

func (p *printer) reserved(name string) bool {
	return isBaseType(name) || name == p.kind.Name || p.kind.Root.Field(name) != nil ||
		slices.ContainsFunc(p.imports, func(path string) bool { return strings.HasSuffix(path, "/"+name) })
}

func (p *printer) header() {
	p.WriteString("// " + gen.Marker + "\n\n")
	gen.Comment(&p.Builder, "///", gen.Wrap(gen.KindDoc(p.kind)))
	parts := strings.Split(gen.GroupDir(p.kind), ".")
	slices.Reverse(parts)
	parts = append(parts, p.kind.Version, p.kind.Name)
	for i, part := range parts {
		parts[i] = identifier(part)
	}
	if isOpen(p.kind.Root) {
		p.WriteString("open ")
	}
	p.WriteString("module " + strings.Join(parts, ".") + "\n")
	if p.K8sVersion != "" {
		p.WriteString("\nextends " + p.k8sURI("K8sResource") + "\n\n")
		for _, path := range slices.Sorted(slices.Values(p.imports)) {
			p.WriteString("import " + p.k8sURI(path) + "\n")
		}
	}
}

func (p *printer) rootProperties() {
	root := p.kind.Root
	p.WriteString("\nfixed apiVersion: " + quote(p.kind.APIVersion()) + "\n\nfixed kind: " + quote(p.kind.Name) + "\n")
	fields := []schema.Field{*root.Field("metadata")}
	fields[0].Required = false // As in pkl-k8s, so that a template may leave it to its users.
	for _, field := range root.Fields {
		if field.Name != "apiVersion" && field.Name != "kind" && field.Name != "metadata" && spellable(field.Name) {
			fields = append(fields, field)
		}
	}
	// A module cannot be given properties that it does not declare.
	for _, name := range []string{"spec", "status"} {
		if root.Open && root.Field(name) == nil {
			fields = append(fields, schema.Field{Name: name, Type: &schema.Type{}})
		}
	}
	for _, field := range fields {
		if needsStandIn(field.Name) {
			field.Description += "\n\nThis is the field `" + field.Name + "`, a name that the module needs for itself."
			field.Name = p.standIn(field.Name)
		}
		p.WriteByte('\n')
		p.property("", field, false)
	}
}

func (p *printer) class(named *gen.Named) {
	p.WriteByte('\n')
	gen.Comment(&p.Builder, "///", gen.Wrap(named.Doc()))
	if isOpen(named.Type) {
		p.WriteString("open ")
	}
	p.WriteString("class " + named.Name + " {")
	for _, field := range named.Type.Fields {
		if spellable(field.Name) {
			p.WriteByte('\n')
			quantity := named.Kubernetes != nil && named.Kubernetes.Field(field.Name).Type.Member().Shape == schema.Quantity
			p.property("  ", field, quantity)
		}
	}
	p.WriteString("}\n")
}

// property declares a field; quantity says that it finally holds resource quantities.
func (p *printer) property(indent string, field schema.Field, quantity bool) {
	gen.Comment(&p.Builder, indent+"///", gen.Wrap(gen.FieldDoc(field)))
	p.WriteString(indent + identifier(field.Name) + ": " + p.fieldType(field, quantity) + "\n")
}
