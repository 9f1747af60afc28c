package pkl

import (
	"fmt"
	"maps"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"davit.dev/davit/internal/gen"
)

// Contains searches with Pkl's own engine, which is Java's, unless that could overflow its stack.
func (p *printer) Contains(v, pattern string) string {
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil && recurses(parsed) {
		if automaton := gen.NewAutomaton(pattern); automaton != nil {
			p.automata[pattern] = automaton
			return "containsPattern(" + v + ", " + raw(pattern) + ")"
		}
	}
	const word = `[0-9A-Z_a-z]`
	java := gen.Dialect{
		EndText: `\z`, BeginLine: `(?<![^\n])`, EndLine: `(?![^\n])`,
		Boundary:   `(?:(?<=` + word + `)(?!` + word + `)|(?<!` + word + `)(?=` + word + `))`,
		NoBoundary: `(?:(?<=` + word + `)(?=` + word + `)|(?<!` + word + `)(?!` + word + `))`,
	}
	return v + ".contains(Regex(" + raw(java.Translate(pattern)) + "))"
}

// recurses reports whether a group with a choice in it may repeat many times.
// Java recurses for each time, and pkl's stack holds only a hundred or so.
func recurses(re *syntax.Regexp) bool {
	const few = 16
	many := re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat && (re.Max < 0 || re.Max > few)
	return many && hasChoice(re.Sub[0]) || slices.ContainsFunc(re.Sub, recurses)
}

func hasChoice(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpAlternate, syntax.OpStar, syntax.OpPlus, syntax.OpQuest:
		return true
	}
	return re.Min != re.Max || slices.ContainsFunc(re.Sub, hasChoice)
}

const containsPattern = `
/// Searches as a Regex would, which for these patterns overflows the stack on a long text.
local const function containsPattern(text: String, pattern: String): Boolean =
  let (classes = %[1]s[pattern].first)
  let (states = %[1]s[pattern].second)
    text.chars.fold(states[0].rest.toSet(), (live, char) ->
      live.flatMap((it) -> if (char.matches(classes[states[it].first])) states[it].rest else List())
    ).contains(0)

/// Each pattern's classes of character, and its states: a class, then the states that it leads to.
/// State 0 is both the start and the end.
local const %[1]s = Map(
%[2]s
)
`

func (p *printer) writeAutomata() {
	var entries []string
	for _, pattern := range slices.Sorted(maps.Keys(p.automata)) {
		var classes, states []string
		for _, class := range p.automata[pattern].Classes {
			classes = append(classes, "Regex("+raw(class)+")")
		}
		for _, state := range p.automata[pattern].States {
			numbers := []string{strconv.Itoa(state.Class)}
			for _, next := range state.Next {
				numbers = append(numbers, strconv.Itoa(next))
			}
			states = append(states, list(numbers))
		}
		entries = append(entries, "  "+raw(pattern)+", Pair(\n    "+list(classes)+",\n    "+list(states)+"\n  )")
	}
	if len(entries) > 0 {
		fmt.Fprintf(p, containsPattern, gen.Numbered("automata", p.reserved), strings.Join(entries, ",\n"))
	}
}
