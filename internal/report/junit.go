package report

import (
	"cmp"
	"encoding/xml"
	"io"

	"davit.dev/davit/internal/diag"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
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
	Cases []*junitCase `xml:"testcase"`
}

type junitCase struct {
	Name     string     `xml:"name,attr"`
	Class    string     `xml:"classname,attr"`
	File     string     `xml:"file,attr"`
	Line     int        `xml:"line,attr,omitempty"`
	Failure  *junitNote `xml:"failure"`
	Skipped  *junitNote `xml:"skipped"`
	Warnings string     `xml:"system-out,omitempty"`

	verdict string
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes a suite for each file and a case for each object. A finding
// that belongs to no object, such as a syntax error, is a case of its own.
func JUnit(w io.Writer, r Result) error {
	report := junitReport{Name: "davit"}
	suites, byName := map[string]*junitSuite{}, map[string][]*junitCase{}
	add := func(c *junitCase) *junitCase {
		if suites[c.File] == nil {
			suites[c.File] = &junitSuite{Name: c.File}
			report.Suites = append(report.Suites, suites[c.File])
		}
		suites[c.File].Cases = append(suites[c.File].Cases, c)
		return c
	}
	for _, o := range r.Objects {
		c := add(&junitCase{Name: o.String(), Class: o.File, File: o.File, Line: o.Line, verdict: o.Verdict})
		byName[c.Name] = append(byName[c.Name], c)
	}
	for _, f := range r.Findings {
		c := owner(byName[f.Object], f)
		if c == nil {
			c = add(&junitCase{Name: cmp.Or(f.Object, f.String()), Class: f.File, File: f.File, Line: f.Line})
		}
		if f.Severity != diag.Error {
			c.Warnings += text(f)
			continue
		}
		if c.Failure == nil {
			c.Failure = &junitNote{Message: diag.Printable(sentence(f)), Type: f.Rule}
		}
		c.Failure.Text += text(f)
	}
	for _, suite := range report.Suites {
		for _, c := range suite.Cases {
			if c.Failure == nil && c.verdict == Unchecked {
				c.Skipped = &junitNote{Message: "not checked"}
			}
			suite.count(c)
			report.count(c)
		}
	}
	out, err := xml.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(out)+"\n")
	return err
}

// owner picks, among objects of one name, the last that starts above the
// finding. A kustomize patch puts a finding in another file than its object.
func owner(namesakes []*junitCase, f diag.Finding) *junitCase {
	var best, invalid *junitCase
	for _, c := range namesakes {
		if c.File == f.File && c.Line <= f.Line && (best == nil || c.Line > best.Line || best.verdict != Invalid && c.verdict == Invalid) {
			best = c
		}
		if invalid == nil && c.verdict == Invalid {
			invalid = c
		}
	}
	return cmp.Or(best, invalid)
}

func (n *junitCounts) count(c *junitCase) {
	n.Tests++
	if c.Failure != nil {
		n.Failures++
	}
	if c.Skipped != nil {
		n.Skipped++
	}
}
