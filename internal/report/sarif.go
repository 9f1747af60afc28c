package report

import (
	"encoding/json"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"davit.dev/davit/internal/diag"
)

type fields = map[string]any

// SARIF writes findings as a SARIF 2.1.0 log, for code scanning.
func SARIF(w io.Writer, r Result) error {
	// In a message, a single brace starts a placeholder.
	braces := strings.NewReplacer("{", "{{", "}", "}}")
	rules, results, indexes := []fields{}, []fields{}, map[string]int{}
	for _, f := range r.Findings {
		if _, known := indexes[f.Rule]; !known {
			indexes[f.Rule] = len(rules)
			rules = append(rules, fields{"id": f.Rule})
		}
		message := fields{"text": braces.Replace(withFix(f))}
		result := fields{"ruleId": f.Rule, "ruleIndex": indexes[f.Rule], "level": f.Severity, "message": message}
		if f.File != "" {
			result["locations"] = []fields{{"physicalLocation": physicalLocation(f.Position)}}
		}
		results = append(results, result)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(fields{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"version": "2.1.0",
		"runs": []fields{{
			"tool":       fields{"driver": fields{"name": "davit", "rules": rules}},
			"columnKind": "unicodeCodePoints",
			"results":    results,
		}},
	})
}

func physicalLocation(at diag.Position) fields {
	uri := url.URL{Path: filepath.ToSlash(at.File)}
	if filepath.IsAbs(at.File) {
		uri.Scheme = "file"
	}
	location := fields{"artifactLocation": fields{"uri": uri.String()}}
	if at.Line > 0 {
		location["region"] = fields{"startLine": at.Line, "startColumn": max(at.Column, 1)}
	}
	return location
}
