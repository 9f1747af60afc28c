// Package report writes findings for people and for programs.
package report

import (
	"encoding/json"
	"fmt"
	"io"

	"davit.dev/davit/internal/diag"
)

// Verdict is what became of one object.
type Verdict string

// The verdicts.
const (
	Valid   Verdict = "valid"
	Invalid Verdict = "invalid"
	// Unchecked objects are of a kind whose schema is not known.
	Unchecked Verdict = "unchecked"
)

// Object is one object and the verdict on it.
type Object struct {
	File       string  `json:"file"`
	Line       int     `json:"line"`
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Namespace  string  `json:"namespace"`
	Name       string  `json:"name"`
	Verdict    Verdict `json:"verdict"`
}

// String names the object as findings do.
func (o Object) String() string { return diag.ObjectName(o.Kind, o.Namespace, o.Name) }

// Result is the outcome of a check. Writers keep its order.
type Result struct {
	Objects  []Object       `json:"objects"`
	Findings []diag.Finding `json:"findings"`
	// Skipped lists the files that a search passed over.
	Skipped []string `json:"skipped,omitempty"`
}

// Formats names the formats, for help text.
const Formats = "text, json, sarif, junit or github"

// Writer returns the writer of a format.
func Writer(format string) (func(io.Writer, Result) error, error) {
	switch format {
	case "", "text":
		return func(w io.Writer, r Result) error { return Text(w, r.Findings) }, nil
	case "json":
		return JSON, nil
	case "sarif":
		return SARIF, nil
	case "junit":
		return JUnit, nil
	case "github":
		return GitHub, nil
	}
	return nil, fmt.Errorf("unknown output format %q; use %s", format, Formats)
}

// JSON writes the result as one JSON object.
func JSON(w io.Writer, r Result) error {
	if r.Objects == nil {
		r.Objects = []Object{}
	}
	if r.Findings == nil {
		r.Findings = []diag.Finding{}
	}
	return json.NewEncoder(w).Encode(r)
}

// sentence is a finding without its position and severity.
func sentence(f diag.Finding) string {
	text := f.Message
	for _, prefix := range []string{f.Field, f.Object} {
		if prefix != "" {
			text = prefix + ": " + text
		}
	}
	return text
}

func withFix(f diag.Finding) string {
	if f.Fix == "" {
		return sentence(f)
	}
	return sentence(f) + "\nfix: " + f.Fix
}
