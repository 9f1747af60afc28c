package report

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"davit.dev/davit/internal/diag"
)

func write(t *testing.T, format string, r Result) string {
	t.Helper()
	var out strings.Builder
	writer, err := Writer(format)
	if err != nil || writer(&out, r) != nil {
		t.Fatalf("cannot write %s", format)
	}
	return out.String()
}

func sample() Result {
	const file = "my app/a,b.yaml"
	return Result{
		Objects: []Object{
			{File: file, Line: 1, Kind: "Pod", Name: "a", Verdict: Valid},
			{File: file, Line: 7, Kind: "Pod", Name: "a", Verdict: Invalid},
			{File: file, Line: 20, Kind: "Kiln", Name: "b", Verdict: Unchecked},
		},
		Findings: []diag.Finding{
			{Severity: diag.Error, Position: diag.Position{File: file, Line: 9, Column: 6}, Object: "Pod a", Field: "b", Rule: "bad",
				Message: "100% <\x1b[2J>\n::error::x", Fix: "quote it", Excerpt: "{日本, b: 1}"},
			{Severity: diag.Error, Position: diag.Position{File: "/big.yaml"}, Rule: "limit", Message: "too large"},
		},
	}
}

func TestText(t *testing.T) {
	want := `my app/a,b.yaml:9:6: error: Pod a: b: 100% <\x1b[2J>
      | ::error::x [bad]
    9 | {日本, b: 1}
      |        ^
  fix: quote it
/big.yaml: error: too large [limit]
`
	if got := write(t, "text", sample()); got != want {
		t.Errorf("got\n%s", got)
	}
	long := strings.Repeat("a", 5000)
	before, after := aroundCaret(long+"X"+long, 5001)
	if len(before) != reach+3 || len(after) != reach+3 || after[0] != 'X' {
		t.Errorf("a long line is shown as %s%s", before, after)
	}
}

func TestGitHub(t *testing.T) {
	want := `::error file=my app/a%2Cb.yaml,line=9,col=6,title=bad::Pod a: b: 100%25 <\x1b[2J>%0A::error::x%0Afix: quote it
::error file=/big.yaml,title=limit::too large
`
	if got := write(t, "github", sample()); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestJUnit(t *testing.T) {
	var got junitReport
	if err := xml.Unmarshal([]byte(write(t, "junit", sample())), &got); err != nil {
		t.Fatal(err)
	}
	cases := got.Suites[0].Cases
	if got.junitCounts != (junitCounts{Tests: 4, Failures: 2}) || got.Suites[0].Skipped != 1 || cases[0].Failure != nil || cases[1].Failure.Type != "bad" {
		t.Errorf("got %+v", got)
	}
}

func TestSARIFHasNoPlaceholders(t *testing.T) {
	text := write(t, "sarif", Result{Findings: []diag.Finding{{Severity: diag.Error, Message: "should match '^a{3}$'"}}})
	if !strings.Contains(text, "a{{3}}") {
		t.Error(text)
	}
}

func TestSARIF(t *testing.T) {
	text := write(t, "sarif", sample())
	if !json.Valid([]byte(text)) {
		t.Fatal(text)
	}
	for _, want := range []string{`"uri": "my%20app/a,b.yaml"`, `"uri": "file:///big.yaml"`, `"startColumn": 6`, `"ruleIndex": 1`} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in %s", want, text)
		}
	}
}

func TestEmptyJSONHasLists(t *testing.T) {
	if got := write(t, "json", Result{}); got != `{"objects":[],"findings":[]}`+"\n" {
		t.Errorf("got %s", got)
	}
}
