package rules

import (
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"go.yaml.in/yaml/v3"
	"k8s.io/apiserver/pkg/cel/library"
)

// costLimit is the API server's own limit for one expression.
const costLimit = 1_000_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Sets(),
		library.Quantity(), library.Regex(), library.Lists(),
	}
	for _, name := range []string{"self", "oldSelf", "conditions", "followed", "item", "key"} {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	return cel.NewEnv(options...)
})

// Variables are the values that an expression can name.
type Variables map[string]any

// Expression is CEL, compiled when first used.
type Expression struct {
	line    int
	compile func() (compiled, error)
}

type compiled struct {
	cel.Program
	result *cel.Type
}

// UnmarshalYAML keeps the line, for errors.
func (e *Expression) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return fmt.Errorf("line %d: an expression must be a string; put it in quotes", node.Line)
	}
	e.line = node.Line
	e.compile = sync.OnceValues(func() (compiled, error) {
		env, err := environment()
		if err != nil {
			return compiled{}, err
		}
		ast, issues := env.Compile(node.Value)
		if issues.Err() != nil {
			return compiled{}, fmt.Errorf("line %d: %s", node.Line, issues.Errors()[0].Message)
		}
		program, err := env.Program(ast, cel.CostLimit(costLimit))
		return compiled{program, ast.OutputType()}, err
	})
	return nil
}

func (e *Expression) verify(want string) error {
	if e == nil {
		return nil
	}
	program, err := e.compile()
	if err == nil && program.result.Kind() != cel.DynKind && program.result.String() != want {
		return fmt.Errorf("line %d: the expression gives %s, not %s", e.line, program.result, want)
	}
	return err
}

// Holds evaluates a test. A nil one does not hold.
func (e *Expression) Holds(variables Variables) (bool, error) { return evaluate[bool](e, variables) }

// Text evaluates a string expression. A nil one gives "".
func (e *Expression) Text(variables Variables) (string, error) { return evaluate[string](e, variables) }

func evaluate[T any](e *Expression, variables Variables) (result T, err error) {
	if e == nil {
		return result, nil
	}
	program, err := e.compile()
	if err != nil {
		return result, err
	}
	value, _, err := program.Eval(map[string]any(variables))
	if err != nil {
		return result, err
	}
	result, ok := value.Value().(T)
	if !ok {
		return result, fmt.Errorf("the expression on line %d gives %s, not %T", e.line, value.Type().TypeName(), result)
	}
	return result, nil
}
