package ui

import (
	"time"

	"davit.dev/davit/api/orchestration"
)

// frame is one picture of a board.
type frame struct {
	width, height int
	colour        bool
	// final is the picture that stays. It may be taller than the window, and
	// cuts no cause short.
	final bool
	now   time.Time
}

// urgency orders the rows for a window too small for all of them.
type urgency int

const (
	failed urgency = iota
	explained
	active
	planned
	committed
	changed
	untouched
	urgencies
)

func (r *row) urgency() urgency {
	switch {
	case r.stage == orchestration.Event_FAILED:
		return failed
	case r.stage == orchestration.Event_PLANNED:
		return planned
	case r.stage == orchestration.Event_COMMITTED:
		return committed
	case r.stage == orchestration.Event_DONE && r.unchanged:
		return untouched
	case r.stage == orchestration.Event_DONE:
		return changed
	case r.details != "":
		return explained
	}
	return active
}

// finalHeight is how many lines the final picture may spend on rows.
const finalHeight = 100

// lines lays out a heading for each group, the rows that there is room for, and the progress bar.
func (f frame) lines(b *board) []string {
	if len(b.byID) == 0 {
		return nil
	}
	shown := f.choose(b)
	var lines []string
	var total tally
	for _, g := range b.groups {
		var count tally
		var rows []string
		hidden := 0
		for _, r := range g.rows {
			count.add(r)
			total.add(r)
			if shown[r] == nil {
				hidden++
			}
			rows = append(rows, shown[r]...)
		}
		lines = append(append(lines, f.heading(g.name, count, hidden)), rows...)
	}
	if !f.final {
		lines = lines[:min(len(lines), f.height-1)] // a window too low even for the headings
	}
	return append(lines, f.progress(total, b.start))
}

// choose renders the most urgent rows that fit.
func (f frame) choose(b *board) map[*row][]string {
	var classes [urgencies][]*row
	for _, g := range b.groups {
		for _, r := range g.rows {
			classes[r.urgency()] = append(classes[r.urgency()], r)
		}
	}
	room := f.height - len(b.groups) - 1
	if f.final {
		room = max(room, finalHeight)
	}
	shown := map[*row][]string{}
	for class, rows := range classes {
		calm := urgency(class) >= planned
		// A few of many alike would tell no more than the heading's count does.
		if calm && len(rows) > room {
			break
		}
		for i, r := range rows {
			if room <= 0 {
				return shown
			}
			lines := f.row(r)
			if !f.final {
				// One row's log lines must leave room for the causes of others.
				lines = lines[:min(len(lines), room, max(room/(len(rows)-i), 4))]
			}
			shown[r] = lines
			room -= len(lines)
		}
	}
	return shown
}

type tally struct{ all, planned, done, failed int }

func (t *tally) add(r *row) {
	t.all++
	switch r.stage {
	case orchestration.Event_PLANNED:
		t.planned++
	case orchestration.Event_DONE:
		t.done++
	case orchestration.Event_FAILED:
		t.failed++
	}
}
