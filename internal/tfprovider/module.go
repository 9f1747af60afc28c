package tfprovider

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen/terraform"
)

// dataBlocks holds the bodies of the root module's data blocks, by data source.
type dataBlocks map[string][]*hclsyntax.Body

// readDataBlocks returns nil unless it can be sure to have every data block in the configuration.
func readDataBlocks() dataBlocks {
	entries, _ := os.ReadDir(".") // Then there are none.
	blocks := dataBlocks{}
	for _, entry := range entries {
		name, isJSON := strings.CutSuffix(entry.Name(), ".json")
		if strings.HasPrefix(name, ".") || !strings.HasSuffix(name, ".tf") && !strings.HasSuffix(name, ".tofu") {
			continue
		}
		text, err := os.ReadFile(entry.Name())
		if err != nil || isJSON || strings.Contains(name, "override.") {
			return nil
		}
		file, problems := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
		if problems.HasErrors() {
			return nil
		}
		for _, block := range file.Body.(*hclsyntax.Body).Blocks {
			if block.Type == "module" || block.Type == "check" {
				return nil
			}
			if block.Type == "data" && len(block.Labels) > 0 {
				blocks[block.Labels[0]] = append(blocks[block.Labels[0]], block.Body)
			}
		}
	}
	return blocks
}

// writtenAt finds a path in the source, deeper than Terraform can. A request does
// not say which block it is for, so this needs there to be only one that could give the object's name.
func (d *draft) writtenAt(path terraform.Path) (at diag.Position, found bool) {
	source, toName := terraform.DynamicName, terraform.Path{terraform.Manifest, "metadata", "name"}
	if d.source != nil {
		source, toName = d.source.Name, toName[1:]
	}
	candidates := slices.DeleteFunc(slices.Clone(d.dataBlocks()[source]), func(body *hclsyntax.Body) bool {
		expression, whole := descend(body, toName)
		name, isLiteral := literalText(expression)
		return whole && isLiteral && name != d.object.Name()
	})
	if len(candidates) != 1 || len(path) == 0 {
		return at, false
	}
	expression, _ := descend(candidates[0], path)
	if expression == nil {
		return at, false
	}
	where := expression.Range()
	return diag.Position{File: where.Filename, Line: where.Start.Line, Column: where.Start.Column}, true
}

// descend follows a path for as long as it is written out, and reports whether that is to its end.
func descend(body *hclsyntax.Body, path terraform.Path) (expression hcl.Expression, whole bool) {
	attribute := body.Attributes[fmt.Sprint(path[0])]
	if attribute == nil {
		return nil, false
	}
	expression = attribute.Expr
	for _, step := range path[1:] {
		inner := member(expression, step)
		if inner == nil {
			return expression, false
		}
		expression = inner
	}
	return expression, true
}

// member returns an item of a list or a value of an object, or nil.
func member(expression hcl.Expression, step any) hcl.Expression {
	switch expression := expression.(type) {
	case *hclsyntax.TupleConsExpr:
		if index, isIndex := step.(int); isIndex && index < len(expression.Exprs) {
			return expression.Exprs[index]
		}
	case *hclsyntax.ObjectConsExpr:
		for _, item := range slices.Backward(expression.Items) { // Of two with one key, the later counts.
			if key, isLiteral := literalText(item.KeyExpr); isLiteral && key == fmt.Sprint(step) {
				return item.ValueExpr
			}
		}
	}
	return nil
}

func literalText(expression hcl.Expression) (text string, isLiteral bool) {
	if expression == nil {
		return "", false
	}
	value, problems := expression.Value(nil)
	if problems.HasErrors() || value.Type() != cty.String || value.IsNull() || !value.IsKnown() {
		return "", false
	}
	return value.AsString(), true
}
