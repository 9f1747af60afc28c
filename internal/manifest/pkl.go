package manifest

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"davit.dev/davit/internal/diag"
)

// pklOutput is a module's own output, with Kubernetes' spelling for a DataSize unless it has another.
// A module that has only output.files gives those that are YAML or JSON.
const pklOutput = `let (text = (if (!(output.renderer is ValueRenderer) || output.renderer.converters.containsKey(DataSize)) output else (output) {
  renderer { converters { [DataSize] = (size) -> "\(size.value)" + if (size.unit == "kb") "k" else size.unit.dropLast(1).capitalize() } }
}).text)
if (text.trim() != "{}" && text.trim() != "" || output.files == null) text
else output.files.toMap().filter((name, _) -> name.matches(Regex(#"(?i).*\.(ya?ml|json)"#))).values.map((file) -> "---\n" + file.text + "\n").join("")`

// pklArguments lets a module import local files and cached packages, and
// nothing else: no environment, no other files, no network. A project's own
// settings are left out, since they can widen all that and start programs.
func pklArguments(path string) []string {
	arguments := []string{
		"eval", "--format", "json", "--expression", pklOutput,
		"--allowed-modules", "pkl:,repl:,file:,modulepath:,package:,projectpackage:", "--allowed-resources", "prop:",
	}
	project := []string{"--no-project"}
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "PklProject")); err == nil {
			project = []string{"--project-dir", dir, "--omit-project-settings"}
			break
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	flags := os.Getenv("DAVIT_PKL_FLAGS")
	if !strings.Contains(flags, "http") {
		// Pkl 0.30 requests an imported URL before it consults the list above. Nothing can listen on port 0.
		arguments = append(arguments, "--http-proxy", "http://127.0.0.1:0")
	}
	arguments = append(append(arguments, project...), strings.Fields(flags)...)
	return append(arguments, (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String())
}

func pklFailure(stderr string) failure {
	_, report, found := strings.Cut("\n"+stderr, "\n–– Pkl Error")
	lines := strings.Split(report, "\n")
	if !found || len(lines) < 2 {
		return failure{}
	}
	// Only the first line is kept: those after it show values.
	f := failure{message: strings.TrimSuffix(lines[1], ".")}
	frame := regexp.MustCompile(`^at (\S+) \((\S+?)(?:, line (\d+))?\)$`)
	thrown := false
	for i, line := range lines {
		match := frame.FindStringSubmatch(line)
		if match == nil || i < 2 {
			continue
		}
		margin, code, _ := strings.Cut(lines[i-2], "| ")
		column := max(strings.IndexByte(lines[i-1], '^')-len(margin)-1, 0)
		thrown = thrown || column > 0 && column <= len(code) && strings.HasPrefix(code[column-1:], "throw(") &&
			!regexp.MustCompile(`^throw\("(?:[^"\\]|\\[^(])*"\)`).MatchString(code[column-1:])
		if uri, err := url.Parse(match[2]); err == nil && uri.Scheme == "file" {
			number, _ := strconv.Atoi(match[3])
			f.places = append(f.places, diag.Position{File: uri.Path, Line: number, Column: column})
			if _, field, named := strings.Cut(match[1], "#"); named && (f.field == "" || isDeclaration(f.field)) {
				f.field = field
			}
		}
	}
	if path := regexp.MustCompile("when rendering path `(.+?)` of").FindStringSubmatch(report); path != nil {
		f.field = path[1]
	}
	if strings.ContainsAny(f.field, "[<") || strings.HasPrefix(f.field, "output") {
		f.field, _, _ = strings.Cut(strings.TrimPrefix(f.field, "output.value"), "[")
		f.field, _, _ = strings.Cut(strings.TrimPrefix(f.field, "."), ".<")
	}
	f.explainPkl(thrown)
	return f
}

// isDeclaration tells Class.property from the path of a value.
func isDeclaration(field string) bool { return field[0] >= 'A' && field[0] <= 'Z' }

func (f *failure) explainPkl(computedThrow bool) {
	starts := func(prefix string) bool { return strings.HasPrefix(f.message, prefix) }
	switch {
	case computedThrow:
		f.message, f.fix = "the module threw an error, whose computed text may hold secret values", "run `pkl eval` on the file to read it"
	case starts("Type constraint `this != null` violated"):
		f.message, f.incomplete = "a required property is not set", true
	case starts("Tried to read property"), starts("Undefined value"), starts("Cannot instantiate abstract"),
		starts("Cannot render value of type `Function"), starts("Cannot render value of type `Class"):
		f.incomplete = true
	case starts("Refusing to read resource `http"), starts("Refusing to load module `http"), starts("I/O error loading module `http"):
		f.message = "davit lets Pkl fetch nothing, or the fetch failed"
		f.fix = "fetch packages once with `pkl download-package` or `pkl eval`, or set DAVIT_PKL_FLAGS='--allowed-resources prop:,https:'"
	case starts("Refusing to read resource"):
		f.message = "davit lets Pkl read no file or environment variable"
		f.fix = "if you trust this module, set DAVIT_PKL_FLAGS='--allowed-resources prop:,file:,env:'"
	case starts("Expected value of type"):
		if wanted, got, found := strings.Cut(f.message, ", but got "); found && !strings.HasPrefix(got, "type `") && got != "`null`" {
			f.message = wanted + ", but got another value"
		}
	case starts("Cannot find property"):
		// One that is assigned is named with the type that lacks it.
		f.namesUnknown = !strings.Contains(f.message, "` in ")
	case starts("Type constraint"), starts("Cannot find module"), starts("Cannot find method"),
		starts("Cannot find type"), starts("Cannot assign"), starts("Missing"), starts("Operator"), starts("Cannot render value of type"):
		// These quote only names, types and delimiters.
	default:
		f.message = hideQuoted(f.message)
	}
}
