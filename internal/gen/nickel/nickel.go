// Package nickel prints kinds as Nickel contracts.
package nickel

import (
	"context"
	"strings"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// Options are the choices that users have.
type Options struct {
	// Defaults writes `| default`, so that defaults are exported with the value.
	Defaults bool
}

// Generate prints, for each kind, a record that holds its contract and those of the types inside it.
func Generate(ctx context.Context, kinds []*schema.Kind, options Options) ([]gen.File, error) {
	return gen.Each(ctx, kinds, func(kind *schema.Kind) gen.File {
		return gen.ModuleFile(kind, ".ncl", []byte(module(kind, options)))
	})
}

type printer struct {
	Options
	strings.Builder
	names *gen.Names
	// fields holds every wire name. Records are recursive, so a field hides any other use of its name.
	fields map[string]bool
	// helpers maps each helper in use to its name in this file.
	helpers map[string]string
	formats map[string]bool
}

func module(kind *schema.Kind, options Options) string {
	p := &printer{Options: options, fields: gen.FieldNames(kind.Root), helpers: map[string]string{}, formats: map[string]bool{}}
	reserved := func(name string) bool { return p.fields[name] || isKeyword(name) }
	root := gen.Numbered(gen.Pascal(kind.Name), reserved)
	p.names = gen.Name([]*schema.Kind{kind}, gen.Naming{Reserved: func(name string) bool {
		return name == root || reserved(name) || isHelper(name)
	}})
	p.fields[root] = true
	for _, named := range p.names.Declared {
		p.fields[named.Name] = true
	}

	p.contract(root, gen.KindDoc(kind), kind.Root, map[string]string{"apiVersion": kind.APIVersion(), "kind": kind.Name})
	for _, named := range p.names.Declared {
		p.WriteByte('\n')
		p.contract(named.Name, named.Doc(), named.Type, nil)
	}
	return "# " + gen.Marker + "\n#\n# Contracts for " + kind.String() + ".\n" + p.prelude() + "\n{\n" + p.String() + "}\n"
}

// contract declares a record contract, in which the fields of fixed have those values.
func (p *printer) contract(name string, doc []string, t *schema.Type, fixed map[string]string) {
	p.WriteString("  " + name)
	if text := docString(doc, "      "); text != "" {
		p.WriteString("\n    | doc " + text + "\n   ")
	}
	checks := p.checks(t)
	if len(checks) > 0 {
		p.WriteString(" = " + p.helper("All") + " [{\n")
	} else {
		p.WriteString(" = {\n")
	}
	for _, field := range t.Fields {
		if value, isFixed := fixed[field.Name]; isFixed {
			p.WriteString("      " + field.Name + " | " + p.helper("OneOf") + " [" + quote(value) + "] | default = " + quote(value) + ",\n")
		} else {
			p.field(field)
		}
	}
	if t.TakesUnknown() {
		p.WriteString("      ..\n")
	}
	p.WriteString("    }")
	if len(checks) > 0 {
		p.WriteString(",\n    " + strings.Join(checks, ",\n    ") + "]")
	}
	p.WriteString(",\n")
}

func (p *printer) field(field schema.Field) {
	annotations := p.contracts(field.Type, field.Default != nil)
	withDefault := p.Defaults && field.Default != nil
	if !field.Needed() && (!withDefault || !field.Required) {
		annotations = append(annotations, "optional")
	}
	value := field.Default
	if withDefault {
		field.Default = nil
	}
	doc := docString(gen.FieldDoc(field), "          ")
	if doc != "" {
		annotations = append(annotations, "doc "+doc)
	}
	if withDefault {
		annotations = append(annotations, "default = "+defaultValue(value, field.Type))
	}
	separator := " | "
	if doc != "" {
		separator = "\n        | "
	}
	p.WriteString("      " + fieldName(field.Name) + separator + strings.Join(annotations, separator) + ",\n")
}
