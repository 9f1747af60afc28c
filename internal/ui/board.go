package ui

import (
	"cmp"
	"strings"
	"time"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/diag"
)

// board folds events into the latest state of each object.
type board struct {
	byID   map[string]*row
	groups []*group // in order of first appearance, which is the order of applying
	start  time.Time
}

type group struct {
	name string
	rows []*row
}

// row is one object. Its text is safe to print.
type row struct {
	label            string
	stage            orchestration.Event_Stage
	ready, unchanged bool
	status           string // one line
	details, help    string
	began, updated   time.Time // began stays zero while the object is only planned
}

// record applies an event, and returns its row as it was and as it now is.
func (b *board) record(event *orchestration.Event) (before row, after *row) {
	at := time.Now()
	if event.GetTimestamp() != nil {
		at = event.GetTimestamp().AsTime()
	}
	if b.byID == nil {
		b.byID, b.start = map[string]*row{}, at
	}
	r := b.byID[event.GetResourceId()]
	if r == nil {
		r = &row{label: oneLine(cmp.Or(event.GetResourceLabel(), event.GetResourceId()))}
		b.byID[event.GetResourceId()] = r
		g := b.group(oneLine(cmp.Or(event.GetCategory(), "Objects")))
		g.rows = append(g.rows, r)
	}
	before = *r

	var descriptions []string
	for _, status := range event.GetWaitStatus() {
		if description := oneLine(status.GetDescription()); description != "" {
			descriptions = append(descriptions, description)
		}
	}
	r.stage, r.ready, r.unchanged = stageOf(event), event.GetReady() == orchestration.Event_READY, event.GetAlreadyExisted()
	r.status = strings.Join(descriptions, "; ")
	if r.unchanged && r.status == "unchanged" {
		r.status = "" // the views say so themselves
	}
	r.details = strings.TrimRight(diag.Printable(event.GetWaitDetails()), "\n")
	r.help = cmp.Or(oneLine(event.GetRuntimeSpecificHelp()), r.help)
	r.updated = at
	if r.began.IsZero() && r.stage != orchestration.Event_PLANNED {
		r.began = at
	}
	return before, r
}

func (b *board) group(name string) *group {
	for _, g := range b.groups {
		if g.name == name {
			return g
		}
	}
	b.groups = append(b.groups, &group{name: name})
	return b.groups[len(b.groups)-1]
}

func stageOf(event *orchestration.Event) orchestration.Event_Stage {
	switch {
	case event.GetStage() != orchestration.Event_UNKNOWN_STAGE:
		return event.GetStage()
	case event.GetReady() == orchestration.Event_READY:
		return orchestration.Event_DONE
	}
	return orchestration.Event_WAITING
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(diag.Printable(text)), " ")
}

// outcome ends the line of a finished object. It is empty for one that took no time.
func (r *row) outcome() string {
	if r.unchanged && r.ready { // and not one that is only kept
		return " (unchanged)"
	}
	if took := r.updated.Sub(r.began).Round(100 * time.Millisecond); took > 0 {
		return " (took " + took.String() + ")"
	}
	return ""
}

// causes are the lines to show under a row.
func (r *row) causes() []string {
	if r.stage == orchestration.Event_DONE {
		return nil
	}
	var lines []string
	if r.details != "" {
		lines = strings.Split(r.details, "\n")
	}
	if r.help != "" && (lines != nil || r.stage == orchestration.Event_FAILED) {
		lines = append(lines, "see: "+r.help)
	}
	return lines
}
