package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
)

// The elements and attributes are those that Jenkins' schema, junit-10.xsd, allows.

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped int          `xml:"skipped,attr"`
	Cases   []*junitCase `xml:"testcase"`
}

type junitCase struct {
	Name     string     `xml:"name,attr"`
	File     string     `xml:"classname,attr"`
	Failure  *junitNote `xml:"failure"`
	Skipped  *junitNote `xml:"skipped"`
	Warnings string     `xml:"system-out,omitempty"`

	line     int
	verdict  Verdict
	findings []diag.Finding
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes a suite for each file and a case for each object. A finding
// that belongs to no object, such as a syntax error, is a case of its own.
func JUnit(w io.Writer, r Result) error {
	report, suites := junitReport{Name: "davit"}, map[string]*junitSuite{}
	for _, c := range junitCases(r) {
		if suites[c.File] == nil {
			suites[c.File] = &junitSuite{Name: c.File}
			report.Suites = append(report.Suites, suites[c.File])
		}
		suite := suites[c.File]
		c.describe()
		suite.Cases = append(suite.Cases, c)
		suite.count(c)
		report.count(c)
		if c.Skipped != nil {
			suite.Skipped++
		}
	}
	out, err := xml.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(out)+"\n")
	return err
}

func junitCases(r Result) (cases []*junitCase) {
	byName := map[string][]*junitCase{}
	for _, o := range r.Objects {
		c := &junitCase{Name: o.String(), File: o.File, line: o.Line, verdict: o.Verdict}
		cases, byName[c.Name] = append(cases, c), append(byName[c.Name], c)
	}
	for _, f := range r.Findings {
		c := owner(byName[f.Object], f)
		if c == nil {
			c = &junitCase{Name: cmp.Or(f.Object, f.String()), File: f.File}
			cases = append(cases, c)
		}
		c.findings = append(c.findings, f)
	}
	return cases
}

// owner picks, among objects of one name, the last that starts above the
// finding. A kustomize patch puts a finding in another file than its object.
func owner(namesakes []*junitCase, f diag.Finding) *junitCase {
	var best, invalid *junitCase
	for _, c := range namesakes {
		above := c.File == f.File && c.line <= f.Line
		if above && (best == nil || c.line > best.line || best.verdict != Invalid && c.verdict == Invalid) {
			best = c
		}
		if invalid == nil && c.verdict == Invalid {
			invalid = c
		}
	}
	return cmp.Or(best, invalid)
}

// describe turns the case's findings and verdict into its elements.
func (c *junitCase) describe() {
	var errors, warnings strings.Builder
	for _, f := range c.findings {
		if f.Severity == diag.Error {
			errors.WriteString(text(f))
		} else {
			warnings.WriteString(text(f))
		}
	}
	c.Warnings = warnings.String()
	if i := slices.IndexFunc(c.findings, func(f diag.Finding) bool { return f.Severity == diag.Error }); i >= 0 {
		c.Failure = &junitNote{Message: diag.Printable(sentence(c.findings[i])), Type: c.findings[i].Rule, Text: errors.String()}
	} else if c.verdict == Unchecked {
		c.Skipped = &junitNote{Message: "not checked"}
	}
}

func (n *junitCounts) count(c *junitCase) {
	n.Tests++
	if c.Failure != nil {
		n.Failures++
	}
}
