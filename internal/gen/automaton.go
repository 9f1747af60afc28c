package gen

import (
	"regexp/syntax"
	"slices"
)

// Automaton searches for a pattern in one pass over a text. It starts in the
// states that follow state 0, and the text matches if it ends in state 0.
type Automaton struct {
	// Classes are expressions that each match one character, in every dialect.
	Classes []string
	States  []State
}

// State takes one character of a class, and leads to all of Next.
type State struct {
	Class int
	Next  []int
}

// maxInstructions bounds an automaton, whose size can be the square of this.
const maxInstructions = 2000

// NewAutomaton returns nil for an RE2 pattern that is too large, or that asserts
// the edge of a word or a line.
func NewAutomaton(pattern string) *Automaton {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil // The schema reader has refused such a pattern.
	}
	anyText := &syntax.Regexp{Op: syntax.OpStar, Sub: []*syntax.Regexp{{Op: syntax.OpAnyChar}}}
	search := &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{anyText, parsed, anyText}}
	program, err := syntax.Compile(search.Simplify())
	if err != nil || len(program.Inst) > maxInstructions {
		return nil
	}
	a := &Automaton{Classes: []string{class(nil)}, States: []State{{}}}
	// Each instruction that takes a character becomes a state.
	stateOf := map[uint32]int{}
	for pc, instruction := range program.Inst {
		if instruction.Op == syntax.InstEmptyWidth && syntax.EmptyOp(instruction.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0 {
			return nil
		}
		if len(instruction.Rune) > 0 {
			stateOf[uint32(pc)] = len(a.States)
			a.States = append(a.States, State{Class: a.classOf(instruction)})
		}
	}
	next := func(from uint32, holds syntax.EmptyOp) (states []int) {
		for pc := range reachable(program, from, holds) {
			if state, takesCharacter := stateOf[pc]; takesCharacter {
				states = append(states, state)
			}
		}
		for pc := range reachable(program, from, holds|syntax.EmptyEndText) {
			if program.Inst[pc].Op == syntax.InstMatch {
				states = append(states, 0)
			}
		}
		slices.Sort(states)
		return states
	}
	a.States[0].Next = next(uint32(program.Start), syntax.EmptyBeginText)
	for pc, state := range stateOf {
		a.States[state].Next = next(program.Inst[pc].Out, 0)
	}
	return a
}

func (a *Automaton) classOf(instruction syntax.Inst) int {
	var text string
	if len(instruction.Rune) == 1 {
		text = literal(&syntax.Regexp{Rune: instruction.Rune, Flags: syntax.Flags(instruction.Arg)})
	} else {
		text = class(instruction.Rune)
	}
	if !slices.Contains(a.Classes, text) {
		a.Classes = append(a.Classes, text)
	}
	return slices.Index(a.Classes, text)
}

// reachable finds the instructions that need no character to get to, where some assertions hold.
func reachable(program *syntax.Prog, from uint32, holds syntax.EmptyOp) map[uint32]bool {
	reached := map[uint32]bool{}
	var visit func(pc uint32)
	visit = func(pc uint32) {
		if reached[pc] {
			return
		}
		reached[pc] = true
		switch instruction := program.Inst[pc]; instruction.Op {
		case syntax.InstAlt:
			visit(instruction.Out)
			visit(instruction.Arg)
		case syntax.InstCapture, syntax.InstNop:
			visit(instruction.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(instruction.Arg)&^holds == 0 {
				visit(instruction.Out)
			}
		}
	}
	visit(from)
	return reached
}
