package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/term"

	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/diag"
)

var (
	actionSigns = map[deploy.Action]string{deploy.Create: "+", deploy.Change: "~", deploy.Replace: "!", deploy.Prune: "-", deploy.Keep: "="}
	signColours = map[string]string{"+": "32", "-": "31", "~": "33", "!": "35"}
)

// changePrinter writes lines that begin with a sign, coloured by it in a terminal.
type changePrinter struct {
	*bufio.Writer
	colour bool
}

func (p changePrinter) line(indent int, sign, text string) {
	text = strings.Repeat(" ", indent) + sign + " " + strings.ReplaceAll(diag.Printable(text), "\n", `\n`)
	if code := signColours[sign]; p.colour && code != "" {
		text = "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	fmt.Fprintln(p, text)
}

func printChanges(w io.Writer, changes []deploy.ObjectChange) error {
	file, isFile := w.(*os.File)
	p := changePrinter{bufio.NewWriter(w), isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == ""}
	for _, change := range changes {
		heading := fmt.Sprintf("%s %s %s", change.Action, change.Kind, path.Join(change.Namespace, change.Name))
		if change.File != "" {
			heading += " (" + change.String() + ")"
		}
		p.line(0, actionSigns[change.Action], heading)
		for _, text := range change.Remarks {
			p.line(4, "#", text)
		}
		for _, field := range change.Fields {
			p.field(field)
		}
		p.block(4, " ", change.Tree)
	}
	return p.Flush()
}

func (p changePrinter) field(change deploy.FieldChange) {
	before, _ := change.Old.(string)
	after, _ := change.New.(string)
	switch {
	case change.Old != nil && change.New != nil && inline(change.Old) == inline(change.New):
		p.line(4, "~", change.Field+": (a secret value changes)")
	case strings.Contains(before, "\n") || strings.Contains(after, "\n"):
		p.line(4, "~", change.Field+":")
		p.lines(before, after)
	case change.Old == nil:
		p.line(4, "+", change.Field+": "+inline(change.New))
	case change.New == nil:
		p.line(4, "-", change.Field+": "+inline(change.Old))
	default:
		p.line(4, "~", change.Field+": "+inline(change.Old)+" -> "+inline(change.New))
	}
}

// lines shows the changed lines of a text, with some context.
func (p changePrinter) lines(before, after string) {
	// Unlike most, this diff takes little more than linear time.
	_, hunks, _ := strings.Cut(string(diff.Diff("old", []byte(before), "new", []byte(after))), " @@\n")
	for line := range strings.Lines(hunks) {
		switch sign := line[:1]; sign {
		case "@":
			p.line(8, " ", "...")
		case " ", "-", "+":
			p.line(8, sign, strings.TrimSuffix(line[1:], "\n"))
		}
	}
}

func (p changePrinter) block(indent int, sign, text string) {
	for line := range strings.Lines(text) {
		p.line(indent, sign, strings.TrimSuffix(line, "\n"))
	}
}

func inline(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSuffix(text.String(), "\n")
}
