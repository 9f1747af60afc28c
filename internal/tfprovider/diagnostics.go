package tfprovider

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen/terraform"
	"davit.dev/davit/internal/secret"
)

func failure(summary string, err error) []*tfprotov6.Diagnostic {
	return []*tfprotov6.Diagnostic{diagnostic(summary, diag.Finding{Severity: diag.Error, Message: err.Error()})}
}

func diagnostic(summary string, finding diag.Finding) *tfprotov6.Diagnostic {
	severity, detail := tfprotov6.DiagnosticSeverityError, finding.Error()
	if finding.Severity == diag.Warning {
		severity = tfprotov6.DiagnosticSeverityWarning
	}
	if finding.Fix != "" {
		detail += "\n\nFix: " + finding.Fix
	}
	return &tfprotov6.Diagnostic{Severity: severity, Summary: diag.Printable(summary), Detail: diag.Printable(detail)}
}

// attach reports a finding at the attribute that holds a path into the object.
func (d *draft) attach(inObject []any, finding diag.Finding) *tfprotov6.Diagnostic {
	path := append(terraform.Path{terraform.Name(terraform.Manifest)}, inObject...)
	if d.source != nil {
		path = d.source.Type.PathTo(inObject)
	}
	summary := "Invalid "
	if finding.Severity == diag.Warning {
		summary = "Check "
	}
	finding.Position = diag.Position{}
	problem := diagnostic(summary+cmp.Or(path.String(), d.object.Kind()), finding)
	// Terraform prints the lines that a diagnostic points at, and a secret may be written there.
	if len(path) > 0 && (d.source == nil || !d.source.Sensitive) && secret.Paths(d.object.Content) == nil {
		problem.Attribute = d.pointer(path)
	}
	return problem
}

// pointer is the part of a path that Terraform can find in the source. It
// follows attribute names only through blocks, so a longer path would point at
// the whole data block; but it does look up one key in an attribute's value.
func (d *draft) pointer(path terraform.Path) *tftypes.AttributePath {
	name := string(path[0].(terraform.Name))
	pointer := tftypes.NewAttributePath().WithAttributeName(name)
	if len(path) == 1 {
		return pointer
	}
	switch step := path[1].(type) {
	case int:
		return pointer.WithElementKeyInt(step)
	case terraform.Name:
		return pointer.WithElementKeyString(string(step))
	case string:
		if !hasNumberKey(d.config.GetAttr(name)) {
			return pointer.WithElementKeyString(step)
		}
	}
	return pointer
}

// hasNumberKey spots a key that may be written as a bare number, on which Terraform's look-up crashes.
func hasNumberKey(value cty.Value) bool {
	if !value.CanIterateElements() {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(value.AsValueMap())), func(key string) bool {
		_, err := strconv.ParseFloat(key, 64)
		return err == nil
	})
}
