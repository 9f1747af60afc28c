package nickel

import (
	"strings"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// contracts lists, in order, the contracts that a value of a type must pass.
func (p *printer) contracts(t *schema.Type, defaulted bool) []string {
	var contracts []string
	switch tags := enumTags(t); {
	case p.names.Of(t) != nil:
		contracts = []string{p.names.Of(t).Name}
	case tags != "":
		contracts = []string{p.helper("TagOrString"), tags}
	default:
		contracts = append([]string{p.shape(t)}, p.checks(t)...)
	}
	if t.Shape != schema.Any && (defaulted || t.TakesNull()) {
		return []string{p.helper("Nullable") + " " + p.operand(contracts)}
	}
	return contracts
}

// single makes one expression of contracts.
func (p *printer) single(contracts []string) string {
	if len(contracts) == 1 {
		return contracts[0]
	}
	return p.helper("All") + " [" + strings.Join(contracts, ", ") + "]"
}

// operand makes contracts fit to be a function's argument.
func (p *printer) operand(contracts []string) string {
	text := p.single(contracts)
	if strings.Contains(text, " ") && text[0] != '{' {
		return "(" + text + ")"
	}
	return text
}

func (p *printer) shape(t *schema.Type) string {
	switch t.Shape {
	case schema.Object:
		return "{ .. }"
	case schema.Map:
		return "{ _ | " + p.single(p.contracts(t.Elem, false)) + " }"
	case schema.Array:
		return "Array " + p.operand(p.contracts(t.Elem, false))
	case schema.String:
		return "String"
	case schema.Boolean:
		return "Bool"
	case schema.Number:
		return "Number"
	case schema.IntOrString:
		return p.helper("IntOrString")
	case schema.Quantity:
		return p.helper("Quantity")
	case schema.Integer:
		if t.Format == "int32" {
			return p.helper("Int32")
		}
		return p.helper("Int64")
	}
	return "Dyn"
}

// enumTags spells a string enum as an enum type, less any member that the type's other limits exclude.
func enumTags(t *schema.Type) string {
	if t.Shape != schema.String {
		return ""
	}
	var tags []string
	limits := *t
	limits.Enum = nil
	limited := t.Pattern != "" || t.Length != schema.Range{} || t.HasLogic()
	for _, value := range t.Enum {
		if text, ok := value.(string); ok && (!limited || limits.Allows(text)) {
			tags = append(tags, tag(text))
		}
	}
	if len(tags) == 0 {
		return ""
	}
	return "[| " + strings.Join(tags, ", ") + " |]"
}

func (p *printer) checks(t *schema.Type) []string {
	var checks []string
	if len(t.Enum) > 0 {
		checks = append(checks, p.helper("OneOf")+" "+literal(t.Enum))
	}
	for _, condition := range gen.Conditions(p, "value", t) {
		checks = append(checks, p.check(condition))
	}
	if gen.Distinctness(t) != "" && t.Shape == schema.Array {
		checks = append(checks, p.distinct(t))
	}
	return checks
}

// check uses the helper that is named after a condition's keyword, if there is one.
func (p *printer) check(condition gen.Condition) string {
	name, limit := gen.Pascal(condition.Keyword), condition.Limit
	switch {
	case !isHelper(name), name == "Pattern" && len(withinSizeLimit(limit)) > 1:
		return p.helper("Check") + " " + quote(condition.Demand) + " (fun value => " + condition.Test + ")"
	case name == "Pattern":
		limit = regex(limit)
	case name == "Format":
		limit = quote(limit)
	case limit[0] == '-':
		limit = "(" + limit + ")"
	}
	return p.helper(name) + " " + limit
}

// distinct gives the keys of a list's items, each with its default.
func (p *printer) distinct(list *schema.Type) string {
	if list.ListType == "set" {
		return p.helper("Distinct")
	}
	keys := map[string]any{}
	for _, name := range list.ListKeys {
		keys[name] = nil
		if field := list.Elem.Field(name); field != nil {
			keys[name] = field.Default
		}
	}
	return p.helper("DistinctBy") + " " + literal(keys)
}
