package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/clipperhouse/displaywidth"

	"davit.dev/davit/api/orchestration"
)

// Marks carry the meaning, and styles only repeat it, for NO_COLOR's sake.
const (
	unstyled = ""
	bold     = "1"
	faint    = "2"
	red      = "31"
	green    = "32"
	yellow   = "33"
	cyan     = "36"

	causeIndent = "      "
)

type span struct{ style, text string }

// line joins spans, cut to the window's width.
func (f frame) line(spans ...span) string {
	var out strings.Builder
	room := f.width
	for _, s := range spans {
		if room <= 0 {
			break
		}
		text := displaywidth.TruncateString(s.text, room, "…")
		room -= displaywidth.String(s.text)
		out.WriteString(f.styled(s.style, text))
	}
	return out.String()
}

func (f frame) styled(style, text string) string {
	if !f.colour || style == unstyled || text == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[m"
}

func (f frame) heading(name string, count tally, hidden int) string {
	spans := []span{{bold, name}, {faint, fmt.Sprintf(" %d/%d", count.done, count.all)}, failures(count)}
	if begun := count.all - count.planned - count.done - count.failed; begun > 0 && hidden == count.all {
		spans = append(spans, span{faint, fmt.Sprintf(", %d under way", begun)})
	}
	if hidden > 0 && hidden < count.all {
		spans = append(spans, span{faint, fmt.Sprintf(" (%d not shown)", hidden)})
	}
	return f.line(spans...)
}

func failures(count tally) span {
	if count.failed == 0 {
		return span{}
	}
	return span{red, fmt.Sprintf(", %d failed", count.failed)}
}

// row renders an object, and under it whatever explains its state.
func (f frame) row(r *row) []string {
	mark, status := f.state(r)
	const markWidth = 4
	label := r.label
	if !f.final {
		label = elide(label, max(f.width-markWidth, 1))
	}
	head := []span{{mark.style, "  " + mark.text + " "}, {unstyled, label}}
	fits := markWidth+displaywidth.String(label)+2+displaywidth.String(status.text) <= f.width
	var lines []string
	switch {
	case status.text == "":
	case fits || r.urgency() >= planned && (!f.final || r.status == ""):
		head = append(head, span{status.style, "  " + status.text})
	default:
		lines = f.under(status)
	}
	first := f.line(head...)
	if markWidth+displaywidth.String(label) > f.width && f.final {
		first = f.styled(mark.style, head[0].text) + label // whole, for the terminal to wrap
	}
	for _, cause := range r.causes() {
		lines = append(lines, f.under(span{faint, strings.ReplaceAll(cause, "\t", "    ")})...)
	}
	return append([]string{first}, lines...)
}

// under indents text below a row. The final picture leaves wrapping to the
// terminal, so that a command or a log line can be copied in one piece.
func (f frame) under(s span) []string {
	if f.final {
		return []string{causeIndent + f.styled(s.style, s.text)}
	}
	const mostLines = 3
	var lines []string
	room := f.width - len(causeIndent)
	for len(lines) < mostLines-1 && displaywidth.String(s.text) > room {
		part := displaywidth.TruncateString(s.text, room, "")
		if space := strings.LastIndex(part, " "); space > 0 {
			part = part[:space]
		}
		lines = append(lines, f.line(span{s.style, causeIndent + part}))
		s.text = strings.TrimLeft(s.text[len(part):], " ")
	}
	return append(lines, f.line(span{s.style, causeIndent + s.text}))
}

// elide shortens a label from the middle, since objects differ at the end of theirs.
func elide(label string, width int) string {
	if displaywidth.String(label) <= width {
		return label
	}
	head := displaywidth.TruncateString(label, max(width/3, 1), "…")
	tail := []rune(label)
	tail = tail[max(len(tail)-width, 0):]
	for len(tail) > 0 && displaywidth.String(head+string(tail)) > width {
		tail = tail[1:]
	}
	return head + string(tail)
}

func (f frame) state(r *row) (mark, status span) {
	switch r.stage {
	case orchestration.Event_FAILED:
		return span{red, "✗"}, span{red, cmp.Or(r.status, "failed")}
	case orchestration.Event_PLANNED:
		if f.final {
			return span{faint, "·"}, span{faint, "not started"}
		}
		return span{faint, "·"}, span{faint, r.status}
	case orchestration.Event_DONE:
		return span{green, "✓"}, span{faint, strings.TrimSpace(r.status + r.outcome())}
	}
	text := cmp.Or(r.status, "waiting")
	if r.stage == orchestration.Event_RUNNING {
		text = cmp.Or(r.status, "running")
	}
	if f.final {
		return span{yellow, "○"}, span{yellow, text}
	}
	if waited := f.now.Sub(r.began).Truncate(time.Second); waited > 0 {
		text += " (" + waited.String() + ")"
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return span{cyan, string(spinner[f.now.UnixNano()/int64(framePeriod)%int64(len(spinner))])}, span{yellow, text}
}

func (f frame) progress(count tally, start time.Time) string {
	unit := time.Second
	if f.final {
		unit = 100 * time.Millisecond
	}
	figures := []span{
		{bold, fmt.Sprintf("%d/%d", count.done, count.all)}, failures(count),
		{faint, "  " + max(f.now.Sub(start), 0).Truncate(unit).String()},
	}
	// The bar keeps its length while the figures grow.
	cells := min(f.width-len(fmt.Sprintf(" %d/%[1]d  10m10s", count.all))-len(figures[1].text), 40)
	if cells < 5 {
		return f.line(figures...)
	}
	filled, style := cells*count.done/count.all, green
	if count.failed > 0 {
		style = red
	}
	begun := cells * (count.all - count.planned) / count.all
	bar := []span{{style, strings.Repeat("█", filled)}, {cyan, strings.Repeat("▒", begun-filled)}, {faint, strings.Repeat("░", cells-begun) + " "}}
	return f.line(append(bar, figures...)...)
}
