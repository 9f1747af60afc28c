package gen

import (
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/internal/schema"
)

// logic turns allOf, anyOf, oneOf and not into conditions.
func (c conditioner) logic(v string, t, host *schema.Type) []Condition {
	var conditions []Condition
	for _, branch := range t.AllOf {
		conditions = append(conditions, c.branch(v, branch, host)...)
	}
	if len(t.AnyOf) > 0 {
		tests, demands := c.alternatives(v, t.AnyOf, host)
		conditions = append(conditions, Condition{Test: "(" + strings.Join(tests, " || ") + ")", Demand: "must meet one of: " + demands})
	}
	if len(t.OneOf) > 0 {
		tests, demands := c.alternatives(v, t.OneOf, host)
		conditions = append(conditions, Condition{Test: c.ExactlyOne(tests), Demand: "must meet exactly one of: " + demands})
	}
	if t.Not != nil {
		all := allOf(c.branch(v, t.Not, host))
		conditions = append(conditions, Condition{Test: "!(" + all.Test + ")", Demand: "must not meet: (" + all.Demand + ")"})
	}
	return conditions
}

func (c conditioner) alternatives(v string, branches []*schema.Type, host *schema.Type) (tests []string, demands string) {
	var wanted []string
	for _, branch := range branches {
		all := allOf(c.branch(v, branch, host))
		tests, wanted = append(tests, all.Test), append(wanted, "("+all.Demand+")")
	}
	return tests, strings.Join(wanted, ", ")
}

// branch lists everything that a branch demands of a value whose declared type is host.
func (c conditioner) branch(v string, t, host *schema.Type) []Condition {
	var conditions []Condition
	add := func(shape schema.Shape, test, demand string) {
		if test, applies := c.when(v, host, shape, test); applies {
			conditions = append(conditions, Condition{Test: test, Demand: demand})
		}
	}
	if t.Shape != schema.Any && (host == nil || host.Shape != t.Shape) {
		conditions = append(conditions, Condition{Test: c.Is(v, t.Shape), Demand: "must be of type " + t.Shape.String()})
	}
	if len(t.Enum) > 0 {
		conditions = append(conditions, Condition{Test: c.In(v, t.Enum), Demand: "must be one of " + JSON(t.Enum)})
	}
	conditions = append(conditions, c.limits(v, t, host)...)
	for _, name := range t.Required {
		add(schema.Object, c.Has(v, name, host), "must have "+JSON(name))
	}
	for _, field := range t.Fields {
		if inner := c.branch(c.Get(v, field.Name, host), field.Type, declared(host, field.Name)); len(inner) > 0 {
			all := allOf(inner)
			if host.KeepsNull(field.Name) {
				all.Test = c.Get(v, field.Name, host) + " == null || " + all.Test
			}
			add(schema.Object, "(!("+c.Has(v, field.Name, host)+") || "+all.Test+")", field.Name+" "+all.Demand)
		}
	}
	if t.Elem != nil {
		shape, guard, member := schema.Array, schema.Array, "member"+strconv.Itoa(c.depth)
		var memberHost *schema.Type
		if host != nil {
			if memberHost = host.Elem; host.Shape == schema.Map {
				shape, guard = schema.Map, schema.Object
			}
		}
		if inner := (conditioner{c.Language, c.depth + 1}).branch(member, t.Elem, memberHost); len(inner) > 0 {
			all := allOf(inner)
			add(guard, c.Every(v, shape, member, all.Test), "each member "+all.Demand)
		}
	}
	return append(conditions, c.logic(v, t, host)...)
}

func declared(host *schema.Type, name string) *schema.Type {
	switch {
	case host == nil:
		return nil
	case host.Field(name) != nil:
		return host.Field(name).Type
	}
	return host.Elem
}

func allOf(conditions []Condition) Condition {
	var tests, demands []string
	for _, condition := range slices.Compact(conditions) {
		tests, demands = append(tests, condition.Test), append(demands, condition.Demand)
	}
	switch len(tests) {
	case 0:
		return Condition{Test: "true", Demand: "anything"}
	case 1:
		return conditions[0]
	}
	return Condition{Test: "(" + strings.Join(tests, " && ") + ")", Demand: strings.Join(demands, " and ")}
}

// Demands describes a type's limits in words, for a target that cannot enforce them.
func Demands(t *schema.Type) []string {
	var demands []string
	if len(t.Enum) > 0 {
		demands = append(demands, "must be one of "+JSON(t.Enum))
	}
	for _, condition := range Conditions(silent{}, "", t) {
		demands = append(demands, condition.Demand)
	}
	if demand := Distinctness(t); demand != "" {
		demands = append(demands, demand)
	}
	return demands
}

// Distinctness says how the items of an array must differ, if they must.
func Distinctness(t *schema.Type) string {
	switch {
	case t.ListType == "set":
		return "must not repeat an item"
	case t.ListType == "map" && len(t.ListKeys) > 0:
		return "must not have two items with the same " + strings.Join(t.ListKeys, " and ")
	}
	return ""
}

// silent spells no tests, for callers that want only the demands in words.
type silent struct{}

func (silent) Is(string, schema.Shape) string                    { return "" }
func (silent) In(string, []any) string                           { return "" }
func (silent) Contains(string, string) string                    { return "" }
func (silent) HasFormat(string, string) string                   { return "" }
func (silent) MultipleOf(string, float64) string                 { return "" }
func (silent) Size(string, schema.Shape) string                  { return "" }
func (silent) Has(string, string, *schema.Type) string           { return "" }
func (silent) Get(string, string, *schema.Type) string           { return "" }
func (silent) Every(string, schema.Shape, string, string) string { return "" }
func (silent) ExactlyOne([]string) string                        { return "" }
