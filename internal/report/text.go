package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"davit.dev/davit/internal/diag"
)

// How many characters of a long line are shown on each side of the caret.
const reach = 80

// Text writes findings for people: the place, the cause, the source line with a caret, and the fix.
func Text(w io.Writer, findings []diag.Finding) error {
	out := bufio.NewWriter(w)
	for _, f := range findings {
		// The writer keeps its first error for Flush.
		_, _ = out.WriteString(text(f))
	}
	return out.Flush()
}

func text(f diag.Finding) string {
	head := string(f.Severity) + ": " + sentence(f)
	if f.File != "" {
		head = f.String() + ": " + head
	}
	if f.Rule != "" {
		head += " [" + f.Rule + "]"
	}
	// Further lines are indented, so that users' text cannot pass for a finding of its own.
	out := indented(head) + "\n"
	if f.Excerpt != "" {
		before, after := aroundCaret(f.Excerpt, f.Column)
		gutter := fmt.Sprintf("%5d", f.Line)
		out += gutter + " | " + before + after + "\n"
		if f.Column > 0 {
			out += strings.Repeat(" ", len(gutter)) + " | " + strings.Repeat(" ", uniseg.StringWidth(before)) + "^\n"
		}
	}
	if f.Fix != "" {
		out += "  fix: " + indented(f.Fix) + "\n"
	}
	return out
}

func indented(text string) string {
	return strings.ReplaceAll(diag.Printable(text), "\n", "\n      | ")
}

// aroundCaret splits a line before a column, and shortens both parts.
func aroundCaret(line string, column int) (before, after string) {
	start, caret, end, seen := 0, len(line), len(line), 0
	column = max(column, 1)
	for offset := range line {
		seen++
		if seen == column-reach {
			start = offset
		} else if seen == column {
			caret = offset
		} else if seen == column+reach {
			end = offset
			break
		}
	}
	before, after = line[start:caret], line[caret:end]
	if start > 0 {
		before = "..." + before
	}
	if end < len(line) {
		after += "..."
	}
	flatten := func(text string) string { return strings.ReplaceAll(strings.ReplaceAll(text, "\t", "    "), "\n", " ") }
	return diag.Printable(flatten(before)), diag.Printable(flatten(after))
}
