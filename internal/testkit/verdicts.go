package testkit

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"testing"
)

// Verdict is a real API server's answer to a strict server-side apply of an object.
type Verdict struct {
	Source string
	// Change is how the object differs from its source, or "none".
	Change string
	Valid  bool
	// Fields and Message say what the server refused.
	Fields  []string
	Message string
	Object  json.RawMessage
}

// Verdicts reads the recorded verdicts in ../shared, and skips the test if they are absent.
func Verdicts(t testing.TB) (verdicts []Verdict) {
	t.Helper()
	file, err := os.Open(Shared(t, "corpus", "verdicts.jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(unzipped); decoder.More(); {
		var verdict Verdict
		if err := decoder.Decode(&verdict); err != nil {
			t.Fatal(err)
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}
