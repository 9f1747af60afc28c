package nickel

import (
	"regexp/syntax"
	"unicode"

	"davit.dev/davit/internal/gen"
)

// regex quotes an RE2 pattern for Rust's engine, which Nickel uses.
func regex(pattern string) string {
	rust := gen.Dialect{EndText: "$", BeginLine: "(?m:^)", EndLine: "(?m:$)", Boundary: `(?-u:\b)`, NoBoundary: `(?-u:\B)`}
	return quote(rust.Translate(pattern))
}

// withinSizeLimit returns the pattern, or two that stand in for one that Rust
// would refuse to compile: it makes a copy of \pL for each of {1,256}, and stops
// at 10 MB. One keeps the classes and the other the counts. Together they take all
// that the pattern takes, and in the usual case, ^CLASS{M,N}$, nothing else.
func withinSizeLimit(pattern string) []string {
	uncounted, relaxed := relax(pattern, func(repeat *syntax.Regexp) { repeat.Min, repeat.Max = min(repeat.Min, 1), -1 })
	if !relaxed {
		return []string{pattern}
	}
	classless, _ := relax(pattern, dropClasses)
	return []string{uncounted, classless}
}

// relax applies change to each counted repetition that is too large, and reports whether there was one.
func relax(pattern string, change func(repeat *syntax.Regexp)) (string, bool) {
	const mostStates = 50_000 // Of some 32 bytes each, which leaves room for several repetitions.
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return pattern, false // The schema reader has refused such a pattern.
	}
	changed := false
	var visit func(re *syntax.Regexp)
	visit = func(re *syntax.Regexp) {
		for _, sub := range re.Sub {
			visit(sub)
		}
		if re.Op == syntax.OpRepeat && states(re) > mostStates {
			change(re)
			changed = true
		}
	}
	if visit(parsed); !changed {
		return pattern, false
	}
	return parsed.String(), true
}

func dropClasses(re *syntax.Regexp) {
	if re.Op == syntax.OpCharClass {
		*re = syntax.Regexp{Op: syntax.OpAnyChar}
	}
	for _, sub := range re.Sub {
		dropClasses(sub)
	}
}

// states estimates the size of an automaton over UTF-8 bytes.
func states(re *syntax.Regexp) int {
	count := 1
	for _, r := range re.Rune {
		if r > unicode.MaxASCII {
			count += 2
		}
	}
	for _, sub := range re.Sub {
		count += states(sub)
	}
	if re.Op == syntax.OpRepeat {
		count *= max(re.Min, re.Max, 1)
	}
	return count
}
