package deploy

import (
	"cmp"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/diag"
)

// emit fills in what every event of an item has. The description is used if the event has no wait status.
func (p *Plan) emit(it *item, event *orchestration.Event, description string) {
	if p.options.Emit == nil {
		return
	}
	name := it.Name
	if it.Namespace != "" {
		name = it.Namespace + "/" + name
	}
	event.ResourceId = fmt.Sprintf("%s:%s", it.GVK(), name)
	event.ResourceLabel, event.Category = it.String(), it.category()
	event.AlreadyExisted = it.action == Unchanged || it.action == Skip || it.action == Keep
	event.Ready = cmp.Or(event.Ready, orchestration.Event_NOT_READY)
	event.RuntimeSpecificHelp = cmp.Or(event.RuntimeSpecificHelp, it.DescribeCommand())
	if len(event.WaitStatus) == 0 && description != "" {
		event.WaitStatus = []*orchestration.Event_WaitStatus{{Description: description}}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	event.Timestamp = timestamppb.Now()
	p.options.Emit(event)
}

// finish ends the story of an item that is not waited for.
func (p *Plan) finish(it *item, description string) {
	it.progress, it.failure = settled, nil
	event := &orchestration.Event{Stage: orchestration.Event_DONE}
	if it.source != nil {
		event.Ready = orchestration.Event_READY
	}
	p.emit(it, event, cmp.Or(description, strings.Join(it.remarks, "; ")))
}

// waiting says why an item cannot be written or removed yet.
func (p *Plan) waiting(it *item, reason string) {
	if it.failure == nil || it.failure.Reason != reason {
		it.failure = &Failure{Object: it.String(), Position: it.position(), Reason: reason, Help: it.DescribeCommand(), Waiting: true}
		p.emit(it, &orchestration.Event{Stage: orchestration.Event_WAITING}, reason)
	}
}

// note says something to the person, once.
func (p *Plan) note(text string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.options.Note != nil && !p.noted[text] {
		p.noted[text] = true
		p.options.Note(text)
	}
}

func (it *item) intent() string {
	if it.action == Unchanged {
		return it.outcome()
	}
	return "to " + string(it.action)
}

func (it *item) outcome() string {
	return map[Action]string{Create: "created", Change: "changed", Replace: "replaced", Unchanged: "unchanged"}[it.action]
}

func (it *item) position() diag.Position {
	return diag.Position{File: it.entry.File, Line: int(it.entry.Line)}
}
