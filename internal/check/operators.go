package check

import (
	"context"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	operators "davit.dev/davit/internal/rules"
)

func init() { extend(operatorRules) }

// operatorRules reports what the server accepts and an operator then refuses.
func operatorRules(options Options) (rules, error) {
	set, err := operators.Load(options.RuleFiles...)
	return rules{Object: func(_ context.Context, object *manifest.Object, old map[string]any) (findings []diag.Finding) {
		kind := object.GVK()
		if builtins()[kind] != nil && len(options.RuleFiles) == 0 {
			return nil
		}
		for _, violation := range set.Check(kind, object.Content, old) {
			if object.Concealed(violation.Field) {
				continue
			}
			finding := object.Finding(diag.Error, violation.Field, violation.Name, violation.Message)
			if violation.Err != nil {
				// Most often a value has the wrong type, which has an error of its own.
				finding = object.Finding(diag.Warning, violation.Field, violation.Name, "the rule could not be evaluated: "+violation.Err.Error())
			}
			if violation.Secret {
				finding.Excerpt, finding.Fix = "", ""
			}
			findings = append(findings, finding)
		}
		return findings
	}}, err
}
