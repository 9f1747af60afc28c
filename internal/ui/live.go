package ui

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"davit.dev/davit/api/orchestration"
)

const (
	framePeriod = 100 * time.Millisecond

	eraseBelow = "\r\x1b[J"
	eraseRest  = "\x1b[K"
)

// liveView redraws a frame below whatever the terminal already shows. It leaves
// the terminal's modes alone and sends it no queries, whose answers would land
// in the shell, so there is nothing to restore however the program ends.
type liveView struct {
	*output
	size    func() (width, height int)
	colour  bool
	board   board
	drawn   bool
	closed  chan struct{}
	drawing sync.WaitGroup
	finish  sync.Once
}

// terminalSize returns nil unless w is a terminal that can move its cursor.
func terminalSize(w io.Writer) func() (int, int) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return nil
	}
	size := func() (int, int) {
		width, height, _ := term.GetSize(int(file.Fd())) // zero unless it is a terminal
		return width, height
	}
	if width, height := size(); width == 0 || height == 0 {
		return nil
	}
	return size
}

func newLiveView(out *output, size func() (int, int), colour bool) *liveView {
	v := &liveView{output: out, size: size, colour: colour, closed: make(chan struct{})}
	v.drawing.Go(func() {
		ticker := time.NewTicker(framePeriod)
		defer ticker.Stop()
		for {
			select {
			case <-v.closed:
				return
			case <-ticker.C:
				v.draw()
			}
		}
	})
	return v
}

func (v *liveView) Event(event *orchestration.Event) {
	v.Lock()
	defer v.Unlock()
	v.board.record(event)
}

func (v *liveView) Note(text string) {
	v.Lock()
	defer v.Unlock()
	v.erase()
	v.note(text)
}

func (v *liveView) Close() error {
	v.finish.Do(func() {
		close(v.closed)
		v.drawing.Wait()
		v.Lock()
		defer v.Unlock()
		v.erase()
		for _, line := range v.frame(true).lines(&v.board) {
			v.write(line + "\n")
		}
	})
	return v.output.Close()
}

// draw leaves the cursor at the frame's top, which stays the top even when the
// terminal is resized and wraps the lines anew.
func (v *liveView) draw() {
	v.Lock()
	defer v.Unlock()
	lines := v.frame(false).lines(&v.board)
	if len(lines) == 0 {
		return
	}
	v.write("\r" + strings.Join(lines, eraseRest+"\n") + eraseRest + "\n" + eraseBelow + fmt.Sprintf("\x1b[%dA", len(lines)))
	v.drawn = true
}

func (v *liveView) erase() {
	if v.drawn {
		v.write(eraseBelow)
		v.drawn = false
	}
}

func (v *liveView) frame(final bool) frame {
	width, height := v.size()
	// The last column and line stay empty: filling them would wrap or scroll.
	return frame{width: max(width-1, 1), height: max(height-1, 1), colour: v.colour, final: final, now: time.Now()}
}

// Explains reports whether a closed view has left the causes of the object with this label on the screen.
func Explains(view View, label string) bool {
	live, ok := view.(*liveView)
	if !ok {
		return false
	}
	live.Lock()
	defer live.Unlock()
	for r := range live.frame(true).choose(&live.board) {
		if r.label == label {
			return true
		}
	}
	return false
}
