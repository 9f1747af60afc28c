package check

import (
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/lint"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/topology"
)

// beyondServer returns what rules that no server applies say of one object. They
// run whatever the server's verdict, so they bear values of any type.
func (c *Checker) beyondServer(object *manifest.Object, old map[string]any) []diag.Finding {
	findings := append(lint.Units(object), c.operatorFindings(object, old)...)
	if old != nil {
		findings = append(findings, provisioningFindings(object, topology.CheckUpdate(old, object.Content))...)
	}
	return findings
}

// operatorFindings reports what the server accepts and an operator then refuses.
func (c *Checker) operatorFindings(object *manifest.Object, old map[string]any) (findings []diag.Finding) {
	kind := object.GVK()
	if builtins()[kind] != nil && len(c.options.RuleFiles) == 0 {
		return nil
	}
	for _, violation := range c.operators.Check(kind, object.Content, old) {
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
}
