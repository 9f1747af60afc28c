package deploy

import (
	"fmt"
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
)

// Failure is why an object is not ready. None of its text holds a secret value.
type Failure struct {
	Object   string
	Position diag.Position
	Reason   string
	Details  string
	// Help is a command for looking further.
	Help string
	// Waiting means that it has not failed, and might yet have become ready.
	Waiting bool
}

// Outcome is how far a plan got.
type Outcome struct {
	// Done names the objects by what was done to them.
	Done map[Action][]string
	// Unsure were being written when the run ended. Undone were never sent.
	Unsure, Undone []string
	Failures       []Failure
}

// Outcome reports on the run so far. Call it between steps, not during one.
func (p *Plan) Outcome() Outcome {
	outcome := Outcome{Done: map[Action][]string{}}
	for _, it := range slices.Concat(p.items, p.dropped) {
		if it.failure != nil {
			outcome.Failures = append(outcome.Failures, *it.failure)
		}
		switch {
		case it.action == "" || it.hook != nil && it.action == Skip:
		case it.progress >= committed || it.action == Unchanged || it.action == Skip || it.action == Keep:
			outcome.Done[it.action] = append(outcome.Done[it.action], it.String())
		case it.progress == sent:
			outcome.Unsure = append(outcome.Unsure, it.String())
		case it.source != nil:
			outcome.Undone = append(outcome.Undone, it.String())
		}
	}
	return outcome
}

// Abridge lists the first few names.
func Abridge(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
