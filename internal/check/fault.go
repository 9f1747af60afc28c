package check

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"davit.dev/davit/internal/check/shape"
	"davit.dev/davit/internal/diag"
)

// fault is a finding that has no position yet.
type fault struct {
	// severity is diag.Error if empty.
	severity                  diag.Severity
	field, rule, message, fix string
	// at is the exact place, where field is not enough to find it.
	at shape.Path
	// bad is the value that the server names.
	bad any
}

func (f fault) isError() bool { return f.severity != diag.Warning }

func (p *placer) finding(f fault) diag.Finding {
	finding := p.object.Finding(cmp.Or(f.severity, diag.Error), p.place(f).Exact(), f.rule, f.message)
	finding.Field = p.object.ShownField(f.field)
	if finding.Fix == "" && f.fix != "" {
		finding.Fix = p.object.Redact(f.fix)
	}
	return finding
}

// structural reports whether a fault holds whatever an object's encrypted values are.
func (p *placer) structural(f fault) bool {
	object, at := p.object, p.place(f)
	if len(at) > 0 && at[len(at)-1].Key != "" && at[len(at)-1].Key == textOf(f.bad) {
		return true
	}
	switch f.rule {
	case shape.UnknownField, shape.WrongType:
		return true
	case "required":
		// What an encrypted type requires cannot be known, but a stand-in requires nothing.
		return !object.Concealed(at.Exact())
	case "not-found", shape.ListKey:
		return false
	}
	_, value, rest := object.Resolve(at.Exact())
	switch value.(type) {
	case map[string]any, []any:
		return false
	}
	return rest == "" && !object.Concealed(at.Exact())
}

func problemFault(problem shape.Problem) fault {
	f := fault{field: problem.Field(), at: problem.Path, rule: problem.Rule, message: problem.Message, fix: problem.Fix}
	if problem.Rule == shape.Overflow {
		f.severity = diag.Warning
	}
	return f
}

func fieldFaults(errs field.ErrorList) (faults []fault) {
	for _, err := range errs {
		// The errors that held the CEL rules back are reported; this adds no place to mend.
		if strings.HasPrefix(err.Detail, "some validation rules were not checked") {
			continue
		}
		faults = append(faults, fault{field: fieldName(err.Field), rule: ruleOf(err.Type), message: bodyOf(err), bad: err.BadValue, fix: fixOf(err)})
	}
	return faults
}

// bodyOf leaves out a value that is a whole structure, which buries the cause and may hold anything.
func bodyOf(err *field.Error) string {
	if err.BadValue == "<secret contents redacted>" && strings.HasPrefix(err.Detail, "invalid character") {
		// The parser would quote a character of the secret.
		return err.Type.String() + ": not valid JSON"
	}
	body := err.ErrorBody()
	if _, isText := err.BadValue.(string); isText || err.Detail == "" || len(body)-len(err.Detail) < 120 {
		return body
	}
	return err.Type.String() + ": " + err.Detail
}

func fieldName(name string) string {
	if name == "<nil>" || name == "[]" {
		return ""
	}
	return name
}

func ruleOf(kind field.ErrorType) string {
	switch kind {
	case field.ErrorTypeRequired:
		return "required"
	case field.ErrorTypeNotFound:
		return "not-found"
	case field.ErrorTypeDuplicate:
		return "duplicate-value"
	case field.ErrorTypeNotSupported:
		return "unsupported-value"
	case field.ErrorTypeForbidden:
		return "forbidden"
	case field.ErrorTypeTypeInvalid:
		return shape.WrongType
	}
	return shape.BadValue
}

func fixOf(err *field.Error) string {
	text := textOf(err.BadValue)
	switch {
	case err.Type == field.ErrorTypeNotSupported:
		var supported []string
		for item := range strings.SplitSeq(strings.TrimPrefix(err.Detail, "supported values: "), ", ") {
			if value, err := strconv.Unquote(item); err == nil {
				supported = append(supported, value)
			}
		}
		if meant := shape.Closest(text, supported); meant != "" {
			return "did you mean `" + meant + "`?"
		}
	case err.Type == field.ErrorTypeTypeInvalid && text == "null":
		return "give it a value, or remove it"
	case err.Detail == "`selector` not auto-generated", strings.HasSuffix(err.Field, "controller-uid]"):
		return "remove the Job's `selector` and its `controller-uid` labels: the server makes new ones for each Job"
	}
	return ""
}

// errorFaults converts what a step other than validation returns.
func errorFaults(err error) (faults []fault) {
	if err == nil {
		return nil
	}
	var status *apierrors.StatusError
	if errors.As(err, &status) && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			faults = append(faults, fault{field: fieldName(cause.Field), rule: ruleOf(field.ErrorType(cause.Type)), message: cause.Message})
		}
	}
	if faults == nil {
		return []fault{{rule: shape.BadValue, message: err.Error()}}
	}
	return faults
}

// warningFaults converts the server's warnings, most of which begin with their field.
func warningFaults(warnings []string) (faults []fault) {
	for _, warning := range warnings {
		f := fault{severity: diag.Warning, rule: "server-warning", message: warning}
		if name, rest, ok := strings.Cut(warning, ": "); ok && !strings.Contains(name, " ") {
			f.field, f.message = name, rest
		}
		if strings.Contains(warning, "deprecated") {
			f.rule = "deprecated-field"
		}
		faults = append(faults, f)
	}
	return faults
}
