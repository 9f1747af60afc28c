package ui

import (
	"strings"

	"davit.dev/davit/api/orchestration"
)

// plainView writes a line whenever an object's stage or cause changes.
type plainView struct {
	*output
	board board
}

func (v *plainView) Event(event *orchestration.Event) {
	v.Lock()
	defer v.Unlock()
	before, r := v.board.record(event)
	if r.stage == before.stage && r.status == before.status && r.details == before.details {
		return
	}
	verb := plainVerb(r)
	if verb == "" {
		return
	}
	var out strings.Builder
	out.WriteString(verb + " " + r.label)
	if r.status != "" {
		out.WriteString(": " + r.status)
	}
	if r.stage == orchestration.Event_DONE {
		out.WriteString(r.outcome())
	}
	out.WriteString("\n")
	if r.details != before.details || r.stage == orchestration.Event_FAILED {
		for _, line := range r.causes() {
			out.WriteString("    " + line + "\n")
		}
	}
	v.write(out.String())
}

// plainVerb starts a row's line, or is "" for a state that is not worth one.
func plainVerb(r *row) string {
	switch r.stage {
	case orchestration.Event_PLANNED:
		return ""
	case orchestration.Event_COMMITTED:
		if r.unchanged {
			return ""
		}
		return "committed"
	case orchestration.Event_RUNNING:
		return "running"
	case orchestration.Event_FAILED:
		return "failed"
	case orchestration.Event_DONE:
		if r.ready {
			return "ready"
		}
		return "done"
	}
	return "waiting for"
}
