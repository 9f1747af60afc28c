package ui

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/clipperhouse/displaywidth"
	"pgregory.net/rapid"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/diag"
)

func picture(f frame, events []*orchestration.Event) []string {
	var b board
	for _, e := range events {
		b.record(e)
	}
	f.now = epoch.Add(5 * time.Second)
	return f.lines(&b)
}

func expectPicture(t *testing.T, lines []string, want string) {
	t.Helper()
	if got := "\n" + strings.Join(lines, "\n"); got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}

func TestFrameShowsGroupsCausesAndProgress(t *testing.T) {
	expectPicture(t, picture(frame{width: 40, height: 20}, story()), `
Workloads 2/5, 1 failed
  ✓ web  (took 2s)
  ✓ same  (unchanged)
  ⠋ once  running (3s)
  ✗ api  CrashLoopBackOff
      exit 1
      \x1b[2Jpanic
      see: kubectl describe api
  · late
Objects 1/1
  ✓ stageless
█████████▒▒▒▒▒▒░░░ 3/6, 1 failed  5s`)
}

func TestOneFailureAmongAThousandObjectsIsSeenInASmallWindow(t *testing.T) {
	var events []*orchestration.Event
	for i := range 1000 {
		events = append(events, event(fmt.Sprintf("Deployment storefront/web-%d", i), orchestration.Event_DONE, 0))
	}
	events = append(events, event("Deployment storefront/web-777", orchestration.Event_FAILED, 1, "image example.com/web:none cannot be pulled"))
	expectPicture(t, picture(frame{width: 30, height: 10}, events), `
Workloads 999/1000, 1 failed …
  ✗ Deploym…storefront/web-777
      image
      example.com/web:none
      cannot be pulled
      see: kubectl describe
      Deployment
      storefront/web-777
999/1000, 1 failed  5s`)
}

func TestFinalFrameKeepsCausesWholeAndCountsTheRest(t *testing.T) {
	var events []*orchestration.Event
	for i := range 300 {
		e := event(fmt.Sprintf("Deployment storefront/web-%d", i), orchestration.Event_WAITING, 0, fmt.Sprintf("pod %d cannot be scheduled anywhere", i))
		e.WaitDetails = strings.Repeat("line\n", 20) + fmt.Sprintf("the last line of log number %d.", i)
		events = append(events, e)
	}
	got := strings.Join(picture(frame{width: 32, height: 5, final: true}, events), "\n")
	if want := "Workloads 0/300 (295 not shown)"; !strings.Contains(got, want) {
		t.Errorf("no %q in\n%s", want, got)
	}
	for _, e := range events[:5] {
		for _, want := range []string{e.ResourceLabel + "\n", e.WaitStatus[0].Description, e.WaitDetails[100:], e.RuntimeSpecificHelp} {
			if !strings.Contains(got, want) {
				t.Fatalf("the final frame lacks %q", want)
			}
		}
	}
}

func TestFrameFitsItsWindowAndObeysNoInput(t *testing.T) {
	styles := regexp.MustCompile("\x1b\\[[0-9]*m")
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("ab 日本\n\t\r\x1b[m"))))
	rapid.Check(t, func(t *rapid.T) {
		events := rapid.SliceOf(rapid.Custom(func(t *rapid.T) *orchestration.Event {
			e := event(text.Draw(t, "label"), orchestration.Event_Stage(rapid.IntRange(0, 7).Draw(t, "stage")), 0, text.Draw(t, "status"))
			e.Category, e.WaitDetails = text.Draw(t, "category"), text.Draw(t, "details")
			return e
		})).Draw(t, "events")
		f := frame{width: rapid.IntRange(1, 100).Draw(t, "width"), height: rapid.IntRange(1, 40).Draw(t, "height"), colour: rapid.Bool().Draw(t, "colour")}
		lines := picture(f, events)
		if len(lines) > f.height {
			t.Fatalf("%d lines", len(lines))
		}
		for _, line := range lines {
			if f.colour {
				line = styles.ReplaceAllString(line, "")
			}
			if displaywidth.String(line) > f.width || diag.Printable(line) != line || strings.ContainsAny(line, "\n\t") {
				t.Fatalf("line %q", line)
			}
		}
	})
}
