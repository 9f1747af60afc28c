package ui

import (
	"fmt"
	"io"
	"testing"

	"davit.dev/davit/api/orchestration"
)

func TestOnlyRowsOfTheLastFrameAreExplained(t *testing.T) {
	out := func() *output { return &output{stdout: io.Discard, stderr: io.Discard} }
	live, plain := newLiveView(out(), func() (int, int) { return 80, 24 }, false), &plainView{output: out()}
	for _, view := range []View{live, plain} {
		for i := range finalHeight {
			view.Event(event(fmt.Sprint("web", i), orchestration.Event_FAILED, 0, "CrashLoopBackOff"))
		}
		if err := view.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if !Explains(live, "web0") || Explains(live, fmt.Sprint("web", finalHeight-1)) || Explains(plain, "web0") {
		t.Error("want the live view's first row explained, and neither a row cut from it nor any of the plain view")
	}
}
