// Package readiness tells from objects alone whether they are ready, and why not.
package readiness

import "fmt"

// State is where an object stands.
type State string

// The states.
const (
	Ready       State = "ready"
	Progressing State = "progressing"
	Failed      State = "failed"
	// Suspended means paused on purpose, so that waiting would not help.
	Suspended State = "suspended"
	// Unknown means that there is nothing to judge by.
	Unknown State = "unknown"
)

// Status is the judgement of one object.
type Status struct {
	State State
	// Assumed marks a state that the object does not report itself.
	Assumed bool
	// Reason may run to several lines, of which the first is a summary.
	Reason string
	// Terminal marks a failure that cannot heal without a change to the object.
	Terminal bool
}

// Settled reports whether there is nothing left to wait for.
func (s Status) Settled() bool { return s.State == Ready || s.State == Suspended }

func is(state State, format string, args ...any) Status {
	return Status{State: state, Reason: fmt.Sprintf(format, args...)}
}

func assumed(reason string) Status { return Status{State: Ready, Assumed: true, Reason: reason} }

func terminal(reason string) Status { return Status{State: Failed, Terminal: true, Reason: reason} }
