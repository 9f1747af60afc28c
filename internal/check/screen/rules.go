package screen

import (
	"runtime"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	schemacel "k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/cel/environment"
)

// Rules are the CEL rules at and below one place in a schema. Nil has none.
type Rules struct {
	// own is nil where only the children have rules.
	own        func() *programs
	properties map[string]*Rules
	rest       *Rules
	items      *Rules
	// first compiles what the first object needs.
	first sync.Once
}

// programs is nil for rules that are left to the server's path.
type programs struct {
	self common.Schema
	list []cel.Program
}

// NewRules finds the rules of a custom resource's schema.
func NewRules(root *schema.Structural) *Rules { return newRules(root, true) }

func newRules(s *schema.Structural, resource bool) *Rules {
	if s == nil {
		return nil
	}
	rules := &Rules{items: newRules(s.Items, false), properties: map[string]*Rules{}}
	if s.AdditionalProperties != nil {
		rules.rest = newRules(s.AdditionalProperties.Structural, false)
	}
	for name, property := range s.Properties {
		if child := newRules(&property, false); child != nil {
			rules.properties[name] = child
		}
	}
	switch {
	case s.ValueValidation != nil && slices.ContainsFunc(s.ValueValidation.AllOf, hasRules):
		rules.own = func() *programs { return nil }
	case len(s.XValidations) > 0:
		rules.own = sync.OnceValue(func() *programs { return compile(s, resource || s.XEmbeddedResource) })
	case rules.items == nil && rules.rest == nil && len(rules.properties) == 0:
		return nil
	}
	return rules
}

func hasRules(s schema.NestedValueValidation) bool {
	for _, property := range s.Properties {
		if hasRules(property) {
			return true
		}
	}
	return len(s.XValidations) > 0 || slices.ContainsFunc(s.AllOf, hasRules) ||
		s.Items != nil && hasRules(*s.Items) || s.AdditionalProperties != nil && hasRules(*s.AdditionalProperties)
}

func compile(s *schema.Structural, resource bool) *programs {
	// Messages are needed only on the server's path.
	bare := *s
	bare.XValidations = slices.Clone(s.XValidations)
	for i := range bare.XValidations {
		bare.XValidations[i].MessageExpression = ""
	}
	results, err := schemacel.Compile(&bare, model.SchemaDeclType(s, resource), celconfig.PerCallLimit,
		environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()), schemacel.StoredExpressionsEnvLoader())
	if err != nil {
		return nil
	}
	compiled := &programs{self: adapt(s)}
	if resource {
		compiled.self = compiled.self.WithTypeAndObjectMeta()
	}
	for i, result := range results {
		optional := s.XValidations[i].OptionalOldSelf
		switch {
		case result.Error != nil:
			return nil
		case result.Program != nil && (!result.UsesOldSelf || optional != nil && *optional):
			compiled.list = append(compiled.list, result.Program)
		}
	}
	return compiled
}

// Pass reports that every rule holds for a new object, within the server's budget.
func (r *Rules) Pass(object map[string]any) bool {
	if r == nil {
		return true
	}
	r.first.Do(func() { r.compileFor(object) })
	e := &evaluation{budget: celconfig.RuntimeCELCostBudget}
	return r.all(object, func(own func() *programs, value any) bool { return own().hold(value, e) })
}

// compileFor compiles on every core, since that is most of the time that a few objects take.
func (r *Rules) compileFor(object map[string]any) {
	var compilers errgroup.Group
	compilers.SetLimit(runtime.GOMAXPROCS(0))
	r.all(object, func(own func() *programs, _ any) bool {
		compilers.Go(func() error {
			// own panics again for the caller, who reports it.
			defer func() { _ = recover() }()
			own()
			return nil
		})
		return true
	})
	_ = compilers.Wait()
}

// all reports whether test is true of every value that has rules.
func (r *Rules) all(value any, test func(own func() *programs, value any) bool) bool {
	if r == nil || value == nil {
		return true
	}
	if r.own != nil && !test(r.own, value) {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if !r.properties[key].all(item, test) || !r.rest.all(item, test) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if !r.items.all(item, test) {
				return false
			}
		}
	}
	return true
}

func (p *programs) hold(value any, e *evaluation) bool {
	if p == nil {
		return false
	}
	e.self = common.UnstructuredToVal(value, p.self)
	for _, program := range p.list {
		result, details, err := program.Eval(e)
		if err != nil || result != types.True || details.ActualCost() == nil || *details.ActualCost() >= e.budget {
			return false
		}
		e.budget -= *details.ActualCost()
	}
	return true
}

// evaluation holds the variables of a rule, and what is left of its object's budget.
type evaluation struct {
	self   ref.Val
	budget uint64
}

func (e *evaluation) Parent() interpreter.Activation { return nil }

func (e *evaluation) ResolveName(name string) (any, bool) {
	switch name {
	case schemacel.ScopedVarName:
		return e.self, true
	case schemacel.OldScopedVarName:
		return types.OptionalNone, true
	}
	return nil, false
}
