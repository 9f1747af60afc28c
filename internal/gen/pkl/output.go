package pkl

import (
	"slices"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// needsStandIn reports whether a top-level property of this name would clash with what the module itself uses.
func needsStandIn(name string) bool {
	return name == "output" || name == "explicitNull" || isBaseType(name)
}

// standIn names the property of such a field.
func (p *printer) standIn(name string) string {
	return gen.Numbered(name+"_", func(name string) bool { return p.kind.Root.Field(name) != nil })
}

// output renders YAML unless told otherwise, and holds the checks on the whole object, which Pkl has no other place for.
func (p *printer) output() {
	root, wireNames := *p.kind.Root, map[string]any{}
	for _, field := range root.Fields {
		if needsStandIn(field.Name) {
			wireNames[p.standIn(field.Name)] = field.Name
		}
	}
	value := "module"
	if len(wireNames) > 0 {
		value = "module.toMap().mapKeys((key, _) -> " + literal(wireNames) + ".getOrNull(key) ?? key).toDynamic()"
		root.Fields = slices.DeleteFunc(slices.Clone(root.Fields), func(f schema.Field) bool { return needsStandIn(f.Name) })
		root.Required = slices.DeleteFunc(slices.Clone(root.Required), needsStandIn)
	}
	p.WriteString("\noutput {\n")
	if conditions := gen.Conditions(p, "it", &root); len(conditions) > 0 || len(wireNames) > 0 {
		p.WriteString("  value =\n    let (it = " + value + ")\n      ")
		for _, condition := range conditions {
			p.WriteString("if (!(" + condition.Test + "))\n        throw(" + quote(condition.Demand) + ")\n      else ")
		}
		p.WriteString("it\n")
	}
	p.WriteString(renderer + "}\n")
}

const renderer = `  renderer = (if (read?("prop:pkl.outputFormat") == null) new YamlRenderer {} else super.renderer) {
    converters {
      [DataSize] = (size) ->
        "\(size.value)" + if (size.unit == "kb") "k" else size.unit.dropLast(1).capitalize()
    }
  }
`
