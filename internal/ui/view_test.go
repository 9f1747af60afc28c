package ui

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/api/runtime"
)

var epoch = time.Unix(1e9, 0)

func event(label string, stage orchestration.Event_Stage, second int, descriptions ...string) *orchestration.Event {
	e := &orchestration.Event{
		ResourceId: "id:" + label, ResourceLabel: label, Category: "Workloads", Stage: stage, Ready: orchestration.Event_NOT_READY,
		Timestamp: timestamppb.New(epoch.Add(time.Duration(second) * time.Second)), RuntimeSpecificHelp: "kubectl describe " + label,
	}
	if stage == orchestration.Event_DONE {
		e.Ready = orchestration.Event_READY
	}
	for _, description := range descriptions {
		e.WaitStatus = append(e.WaitStatus, &orchestration.Event_WaitStatus{Description: description})
	}
	return e
}

func story() []*orchestration.Event {
	same := event("same", orchestration.Event_DONE, 0, "unchanged")
	same.AlreadyExisted = true
	crash := event("api", orchestration.Event_FAILED, 4, "CrashLoopBackOff")
	crash.WaitDetails = "exit 1\n\x1b[2Jpanic\n"
	return []*orchestration.Event{
		event("web", orchestration.Event_PLANNED, 0),
		same,
		event("web", orchestration.Event_COMMITTED, 1, "created"),
		event("web", orchestration.Event_WAITING, 1, "0 of 2 ready", "pulling"),
		event("web", orchestration.Event_WAITING, 2, "0 of 2 ready", "pulling"),
		event("once", orchestration.Event_RUNNING, 2),
		event("web", orchestration.Event_DONE, 3),
		crash,
		{ResourceId: "stageless", Ready: orchestration.Event_READY},
		event("late", orchestration.Event_PLANNED, 4),
	}
}

func show(t *testing.T, format string, events []*orchestration.Event) string {
	t.Helper()
	var stdout, stderr strings.Builder
	view, err := New(format, &stdout, &stderr)
	if err != nil {
		t.Fatal(err)
	}
	view.Note("hello\x1b[2J")
	for _, e := range events {
		view.Event(e)
	}
	if err := view.Close(); err != nil {
		t.Fatal(err)
	}
	if want := `hello\x1b[2J` + "\n"; stderr.String() != want {
		t.Errorf("stderr is %q, want %q", stderr.String(), want)
	}
	return stdout.String()
}

func TestPlainViewWritesALineForEachChange(t *testing.T) {
	const want = `ready same (unchanged)
committed web: created
waiting for web: 0 of 2 ready; pulling
running once
ready web (took 2s)
failed api: CrashLoopBackOff
    exit 1
    \x1b[2Jpanic
    see: kubectl describe api
ready stageless
`
	for _, format := range []string{"plain", ""} {
		if got := show(t, format, story()); got != want {
			t.Errorf("format %q wrote\n%s\nwant\n%s", format, got, want)
		}
	}
}

func TestJSONViewWritesEveryEventWhole(t *testing.T) {
	events := story()
	opaque, err := anypb.New(&runtime.ContainerWaitStatus{Containers: []*runtime.ContainerUnitWaitStatus{{Name: "app"}}})
	if err != nil {
		t.Fatal(err)
	}
	events[3].WaitStatus[0].Opaque = opaque
	lines := strings.Split(strings.TrimSpace(show(t, "json", events)), "\n")
	if len(lines) != len(events) {
		t.Fatalf("%d lines for %d events", len(lines), len(events))
	}
	for i, line := range lines {
		got := &orchestration.Event{}
		if err := protojson.Unmarshal([]byte(line), got); err != nil || !proto.Equal(got, events[i]) {
			t.Errorf("line %s is not event %v (%v)", line, events[i], err)
		}
	}
	if !strings.Contains(lines[0], `"stage":"PLANNED"`) {
		t.Errorf("line %s is not compact", lines[0])
	}
}

func TestUnknownFormatIsRefused(t *testing.T) {
	if _, err := New("yaml", nil, nil); err == nil || !strings.Contains(err.Error(), `"yaml"`) {
		t.Errorf("got %v", err)
	}
}

type fullDisk struct{}

var errFull = errors.New("disk full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestEveryViewTakesConcurrentEventsAndReportsWriteErrors(t *testing.T) {
	out := func() *output { return &output{stdout: fullDisk{}, stderr: fullDisk{}} }
	for _, view := range []View{jsonView{out()}, &plainView{output: out()}, newLiveView(out(), func() (int, int) { return 80, 24 }, true)} {
		var senders sync.WaitGroup
		for i := range 100 {
			senders.Go(func() {
				view.Event(event(fmt.Sprint(i), orchestration.Event_DONE, 0))
				view.Note("note")
			})
		}
		senders.Wait()
		for range 2 {
			if err := view.Close(); !errors.Is(err, errFull) {
				t.Errorf("%T closed with %v", view, err)
			}
		}
	}
}
