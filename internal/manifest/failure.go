package manifest

import (
	"path/filepath"
	"regexp"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
)

// failure is an evaluator's complaint, without the values and source lines that it quoted.
type failure struct {
	message, field, fix string
	// places are where the evaluator pointed, the most telling first, with absolute paths.
	places []diag.Position
	// incomplete is set where the program has holes or functions, as a library has.
	incomplete bool
	// namesUnknown is set where message quotes a name that does not exist, which may be a value without its quotes.
	namesUnknown bool
}

// finding points into the file itself, and names the place in another file where the fault showed.
func (f *failure) finding(path string) diag.Finding {
	finding := diag.Finding{
		Severity: diag.Error, Position: diag.Position{File: path},
		Field: f.field, Rule: languageOf(path).program, Message: f.message, Fix: f.fix,
	}
	for _, place := range f.places {
		if config.RealPath(place.File) == config.RealPath(path) {
			finding.Line, finding.Column = place.Line, place.Column
			break
		}
	}
	if len(f.places) > 0 && config.RealPath(f.places[0].File) != config.RealPath(path) {
		place := f.places[0]
		if relative, err := filepath.Rel(config.RealPath(filepath.Dir(path)), config.RealPath(place.File)); err == nil {
			place.File = filepath.Join(filepath.Dir(path), relative)
		}
		finding.Message += " (see " + place.String() + ")"
	}
	return finding
}

// hideQuoted drops what a message quotes, which may be a value.
func hideQuoted(message string) string {
	return regexp.MustCompile("`.*`|\".*\"|[`\"].*").ReplaceAllLiteralString(message, "...")
}
