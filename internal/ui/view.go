// Package ui shows a stream of orchestration events: live in a terminal, as
// plain lines, or as JSON lines.
package ui

import (
	"fmt"
	"io"
	"os"
	"sync"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/diag"
)

// View shows events. Its methods are safe for concurrent use, and it reads no
// input, so Ctrl-C raises SIGINT as usual.
type View interface {
	// Event shows an event, which the caller must not change afterwards.
	Event(*orchestration.Event)
	// Note writes a line to stderr, above a live display.
	Note(text string)
	// Close shows the final state and returns the first error in writing. It
	// may be called again, and Note still works after it.
	Close() error
}

// New returns the view of a format: "plain", "json", or "" for a live display
// where stdout is a terminal and plain lines elsewhere.
func New(format string, stdout, stderr io.Writer) (View, error) {
	out := &output{stdout: stdout, stderr: stderr}
	switch format {
	case "json":
		return jsonView{out}, nil
	case "":
		if size := terminalSize(stdout); size != nil {
			return newLiveView(out, size, os.Getenv("NO_COLOR") == ""), nil
		}
		fallthrough
	case "plain":
		return &plainView{output: out}, nil
	}
	return nil, fmt.Errorf("unknown output format %q: use plain or json", format)
}

// output is what the views share: a lock, two streams and the first error.
type output struct {
	sync.Mutex
	stdout, stderr io.Writer
	err            error
}

func (o *output) write(text string) {
	if o.err == nil && text != "" {
		_, o.err = io.WriteString(o.stdout, text)
	}
}

func (o *output) note(text string) {
	// Failing to write to stderr leaves nowhere to say so.
	_, _ = fmt.Fprintln(o.stderr, diag.Printable(text))
}

func (o *output) Note(text string) {
	o.Lock()
	defer o.Unlock()
	o.note(text)
}

func (o *output) Close() error {
	o.Lock()
	defer o.Unlock()
	return o.err
}
