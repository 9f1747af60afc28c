// Package diag describes problems in users' input as data.
package diag

import (
	"cmp"
	"fmt"
	"slices"
)

// Position is a place in an input. Line and Column count from 1; 0 means unknown.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Severity says whether a finding fails the run.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one problem. None of its text may hold a secret value.
type Finding struct {
	Severity Severity `json:"severity"`
	Position
	// Object names what the finding is about, as in "Deployment shop/web".
	Object string `json:"object,omitempty"`
	// Field is spelt as the API server spells it.
	Field string `json:"field"`
	// Rule is a stable kebab-case name, by which warnings are silenced.
	Rule    string `json:"rule"`
	Message string `json:"message"`
	// Fix is the likely cure, where there is one.
	Fix string `json:"fix,omitempty"`
	// Excerpt is the source line, with secret values masked.
	Excerpt string `json:"-"`
}

// Error lets a finding travel as an error that names file, line and cause.
func (f Finding) Error() string {
	text := f.Message
	if f.Field != "" {
		text = f.Field + ": " + text
	}
	if f.File != "" {
		text = f.String() + ": " + text
	}
	return text
}

// Sort puts findings in a stable order and drops repeats.
func Sort(findings []Finding) []Finding {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Object, b.Object), cmp.Compare(a.Field, b.Field),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(findings)
}

// HasErrors reports whether any finding is an error.
func HasErrors(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Error })
}
