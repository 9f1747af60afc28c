package tfprovider

import (
	"cmp"
	"fmt"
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
	// Terraform prints the lines that a diagnostic points at.
	if len(path) > 0 && !d.mayHoldSecrets() {
		problem.Attribute = d.pointer(path)
	}
	if problem.Attribute == nil || len(path) > pointerDepth {
		if at, found := d.writtenAt(path); found {
			problem.Detail += diag.Printable("\n\nSee " + at.String() + ".")
		}
	}
	return problem
}

// mayHoldSecrets is true too of an object of no known kind, which may be a Secret with a typo.
func (d *draft) mayHoldSecrets() bool {
	return d.entry == nil || d.entry.DataSource().Sensitive || secret.Paths(d.object.Content) != nil
}

const pointerDepth = 2

// pointer is the part of a path that Terraform can find in the source. It
// follows attribute names only through blocks, so a longer path would point at
// the whole data block; but it does look up one key in an attribute's value.
func (d *draft) pointer(path terraform.Path) *tftypes.AttributePath {
	name := string(path[0].(terraform.Name))
	pointer := tftypes.NewAttributePath().WithAttributeName(name)
	if len(path) == 1 {
		return pointer
	}
	if index, isIndex := path[1].(int); isIndex {
		return pointer.WithElementKeyInt(index)
	}
	if hasNumberKey(d.config.GetAttr(name)) {
		return pointer
	}
	return pointer.WithElementKeyString(fmt.Sprint(path[1]))
}

// hasNumberKey spots a key that may be written as a bare number, on which Terraform's look-up crashes.
func hasNumberKey(value cty.Value) bool {
	if !value.IsKnown() || value.IsNull() || !value.Type().IsMapType() && !value.Type().IsObjectType() {
		return false
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(value.AsValueMap())), func(key string) bool {
		_, err := strconv.ParseFloat(key, 64)
		return err == nil
	})
}
