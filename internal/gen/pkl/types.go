package pkl

import (
	"slices"
	"strings"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// fieldType spells a property's type. Null means that the field is left out.
func (p *printer) fieldType(field schema.Field, quantity bool) string {
	t := field.Type
	members := p.members(t, quantity)
	// For these fields alone, the server treats null and absence differently.
	explicit := t.Nullable && t.Shape != schema.Any && (field.Required || field.Default != nil)
	if explicit {
		members = p.orExplicitNull(members)
	}
	switch {
	case !field.Needed():
		return group(members) + "?"
	case explicit || fillsItself(t):
		return group(members) + "?(this != null)"
	}
	return strings.Join(members, "|")
}

// orExplicitNull is needed because Pkl's renderers leave out null properties and entries.
func (p *printer) orExplicitNull(members []string) []string {
	p.helpers["explicitNull"] = true
	if len(members) == 1 {
		members[0] = "*" + members[0]
	}
	return append(members, "RenderDirective")
}

// fillsItself reports whether Pkl would make up a value for a required field
// that was forgotten. An empty selector, for one, selects everything.
func fillsItself(t *schema.Type) bool {
	switch t.Shape {
	case schema.Any, schema.Map, schema.Array:
		return true
	case schema.Object:
		return !slices.ContainsFunc(t.Fields, schema.Field.Needed)
	}
	return t.Shape == schema.String && len(t.Enum) == 1
}

func group(members []string) string {
	if len(members) == 1 {
		return members[0]
	}
	return "(" + strings.Join(members, "|") + ")"
}

// members spells a type as the members of a union.
func (p *printer) members(t *schema.Type, quantity bool) []string {
	members, constraints := p.shape(t, quantity), []string(nil)
	if literals := stringLiterals(t); literals != nil {
		members = literals
	} else if len(t.Enum) > 0 && t.Shape == schema.Number {
		constraints = append(constraints, equalsOneOf(t.Enum))
	} else if len(t.Enum) > 0 {
		constraints = append(constraints, p.In("this", t.Enum))
	}
	if named := p.names.Of(t); named != nil && named.Imported {
		return members
	}
	for _, condition := range gen.Conditions(p, "this", t) {
		constraints = append(constraints, condition.Test)
	}
	if gen.Distinctness(t) != "" && t.Shape == schema.Array {
		constraints = append(constraints, p.distinct(t))
	}
	if len(constraints) > 0 {
		members = []string{group(members) + "(" + strings.Join(constraints, ", ") + ")"}
	}
	if t.Shape == schema.Quantity || quantity && t.Elem == nil {
		members = append(members, "DataSize")
	}
	return members
}

// equalsOneOf compares with ==, since to a List 1.0 is not 1.
func equalsOneOf(numbers []any) string {
	var tests []string
	for _, number := range numbers {
		tests = append(tests, "this == "+literal(number))
	}
	return strings.Join(tests, " || ")
}

func stringLiterals(t *schema.Type) []string {
	var literals []string
	for _, value := range t.Enum {
		if text, ok := value.(string); ok && t.Shape == schema.String {
			literals = append(literals, quote(text))
		}
	}
	return literals
}

func (p *printer) shape(t *schema.Type, quantity bool) []string {
	if t.FreeForm() || t.Open {
		p.helpers["explicitNull"] = true
	}
	switch t.Shape {
	case schema.Object:
		switch named := p.names.Of(t); {
		case named == nil:
			return []string{"*Dynamic", "Mapping"}
		case named.Imported:
			return []string{k8sName(named.Kubernetes)}
		case isOpen(t):
			return []string{"*" + named.Name, "Dynamic", "Mapping"}
		default:
			return []string{named.Name}
		}
	case schema.Map:
		return []string{"Mapping<String, " + p.memberType(t, quantity) + ">"}
	case schema.Array:
		return []string{"Listing<" + p.memberType(t, quantity) + ">"}
	case schema.String:
		return []string{"String"}
	case schema.Boolean:
		return []string{"Boolean"}
	case schema.Number:
		return []string{"Number"}
	case schema.IntOrString:
		return []string{"Int", "String"}
	case schema.Quantity:
		return []string{"Number", "String"}
	case schema.Integer:
		if t.Format == "int32" {
			return []string{"Int32"}
		}
		return []string{"Int"}
	}
	return []string{"*Dynamic", "Any"}
}

func (p *printer) memberType(collection *schema.Type, quantity bool) string {
	t := collection.Elem
	members := p.members(t, quantity)
	if collection.Shape == schema.Map && t.Nullable && t.Shape != schema.Any {
		members = p.orExplicitNull(members)
	}
	if t.TakesNull() && t.Shape != schema.Any {
		return group(members) + "?"
	}
	return strings.Join(members, "|")
}

// isOpen reports whether an object may have keys that its class cannot declare.
func isOpen(t *schema.Type) bool {
	return t.TakesUnknown() || slices.ContainsFunc(t.Fields, func(field schema.Field) bool { return !spellable(field.Name) })
}

func (p *printer) distinct(array *schema.Type) string {
	if array.ListType == "set" {
		return "this.isDistinct"
	}
	var keys []string
	for _, name := range array.ListKeys {
		key := p.Get("it", name, array.Elem)
		if field := array.Elem.Field(name); field != nil && field.Default != nil {
			key += " ?? " + literal(field.Default)
		}
		keys = append(keys, key)
	}
	if len(keys) > 1 {
		return "this.isDistinctBy((it) -> " + list(keys) + ")"
	}
	return "this.isDistinctBy((it) -> " + keys[0] + ")"
}
