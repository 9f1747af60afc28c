package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Check is something that an operator demands and its CRD does not.
type Check struct {
	Name string `yaml:"name"`
	// Each is a path such as spec.containers[*].volumes[*]. The rule runs on
	// each value there, as `item`, with its index or map key as `key`.
	Each string `yaml:"each"`
	// Field is where to point, below Each if that is set.
	Field string `yaml:"field"`
	// OnUpdate runs the rule only when there is an old object, `oldSelf`.
	OnUpdate bool        `yaml:"onUpdate"`
	Rule     *Expression `yaml:"rule"`
	Message  string      `yaml:"message"`
	// Secret keeps the field's source line out of reports.
	Secret bool `yaml:"secret"`
}

// Violation is a check that an object does not pass.
type Violation struct {
	Name, Field, Message string
	Secret               bool
	// Err is set if the rule could not be evaluated.
	Err error
}

// Check runs the checks for a kind. old is nil for an object that is being created.
func (s *Set) Check(kind schema.GroupVersionKind, object, old map[string]any) (violations []Violation) {
	var self any
	for _, r := range s.matching(kind) {
		for _, check := range r.Checks {
			if self == nil {
				self = withoutNulls(object)
			}
			variables := Variables{"self": self}
			if check.OnUpdate {
				if old == nil {
					continue
				}
				variables["oldSelf"] = withoutNulls(old)
			}
			steps := strings.FieldsFunc(strings.ReplaceAll(check.Each, "[*]", ".*"), func(r rune) bool { return r == '.' })
			each(self, steps, "", nil, func(path string, key, item any) {
				variables["key"], variables["item"] = key, item
				if holds, err := check.Rule.Holds(variables); !holds {
					field := strings.Trim(path+"."+check.Field, ".")
					violations = append(violations, Violation{check.Name, field, check.Message, check.Secret, err})
				}
			})
		}
	}
	return violations
}

func each(value any, steps []string, path string, key any, visit func(path string, key, item any)) {
	if len(steps) == 0 {
		visit(path, key, value)
		return
	}
	switch value := value.(type) {
	case []any:
		for i := 0; steps[0] == "*" && i < len(value); i++ {
			each(value[i], steps[1:], fmt.Sprintf("%s[%d]", path, i), i, visit)
		}
	case map[string]any:
		if steps[0] == "*" {
			for _, name := range slices.Sorted(maps.Keys(value)) {
				each(value[name], steps[1:], path+"["+name+"]", name, visit)
			}
		} else if child, ok := value[steps[0]]; ok {
			each(child, steps[1:], path+"."+steps[0], steps[0], visit)
		}
	}
}

// withoutNulls lets a rule treat `field: null` as an absent field, as operators do.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := make(map[string]any, len(value))
		for name, child := range value {
			if child != nil {
				kept[name] = withoutNulls(child)
			}
		}
		return kept
	case []any:
		kept := make([]any, len(value))
		for i, child := range value {
			kept[i] = withoutNulls(child)
		}
		return kept
	}
	return value
}
