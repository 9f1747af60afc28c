package manifest

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"davit.dev/davit/internal/diag"
)

func nickelArguments(path string) []string {
	return []string{"export", "--color", "never", "--format", "json", path}
}

// nickelFailure keeps the heading of the first error, and its places. The excerpts and notes show values.
func nickelFailure(stderr string) failure {
	stderr = "\n" + stderr
	if strings.Contains(stderr, "std.trace: ") {
		// Traced text comes first, and can look like anything.
		stderr = stderr[max(strings.LastIndex(stderr, "\nerror: "), 0):]
	}
	_, report, found := strings.Cut(stderr, "\nerror: ")
	if !found {
		return failure{}
	}
	report, _, _ = strings.Cut(report, "\nnote: ")
	heading, _, _ := strings.Cut(report, "┌─")
	heading, _, _ = strings.Cut(heading, " = ")
	first, detail, _ := strings.Cut(strings.TrimSpace(heading), "\n")
	f := failure{message: first}
	for _, match := range regexp.MustCompile(`(?m)^ *┌─ (.+):(\d+):(\d+)$`).FindAllStringSubmatch(report, -1) {
		if filepath.IsAbs(match[1]) {
			line, _ := strconv.Atoi(match[2])
			column, _ := strconv.Atoi(match[3])
			f.places = append(f.places, diag.Position{File: match[1], Line: line, Column: column})
		}
	}
	if named := regexp.MustCompile("^(?:contract broken by the value of|missing definition for) `(.+)`$").FindStringSubmatch(first); named != nil {
		f.field, f.message = named[1], strings.Replace(first, " by the value of `"+named[1]+"`", "", 1)
	}
	f.incomplete = strings.HasPrefix(first, "missing definition for") || strings.HasPrefix(first, "non serializable term")
	f.namesUnknown = strings.HasPrefix(first, "unbound identifier") || strings.HasPrefix(first, "missing field")
	if !regexp.MustCompile("^(contract broken|missing (definition|field)|unbound identifier|import of)").MatchString(first) {
		f.message = hideQuoted(first)
	}
	// A contract may say anything, values included; these forms are known not to.
	detail = strings.Join(strings.Fields(detail), " ")
	ours := regexp.MustCompile(`^(must (be|have|match|meet|not) |expected an? [\w ]+$)`)
	switch {
	case regexp.MustCompile(`^(extra|missing) fields? `).MatchString(detail), ours.MatchString(detail) && f.fromGenerated():
		f.message += ": " + detail
	case strings.HasPrefix(detail, "tag "):
		f.message += ": the value is not in the enum"
	case detail != "":
		f.fix = "run `nickel export` on the file to read the contract's own message, which may hold secret values"
	}
	return f
}

// fromGenerated reports whether the broken contract is one of davit's.
func (f *failure) fromGenerated() bool {
	for _, place := range f.places {
		if source, err := readFile(place.File); err == nil && isGenerated(string(source)) {
			return true
		}
	}
	return false
}

// nickelHoldsObject tells a manifest with a stray function from a library of functions.
func nickelHoldsObject(ctx context.Context, program, path string) bool {
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `\%`).Replace(path)
	cmd := exec.CommandContext(ctx, program, "export")
	cmd.Stdin = strings.NewReader(`let rec holds = fun value =>
  if std.is_array value then std.array.any holds value
  else std.is_record value && (std.record.has_field "kind" value && std.record.has_field "metadata" value || holds (std.record.values value))
in holds (import "` + quoted + `")`)
	answer, _ := cmd.Output()
	return strings.TrimSpace(string(answer)) == "true"
}
