package xos

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/xos/kafka"
)

// What a resource instance's deployment has to tell goes to Kafka, and into the record's status.

// OrchestrationTopic gets the events of resource instances, keyed by NAMESPACE/NAME of the record.
const OrchestrationTopic = "xos.kubernetes.orchestration-events"

func (s *synchronizer) offer(k key, event *orchestration.Event) {
	value, err := protojson.Marshal(event)
	if err != nil {
		s.Log.Warn("could not encode an event", "record", k.String(), "cause", err.Error())
		return
	}
	s.producer.Offer(kafka.Message{Topic: OrchestrationTopic, Key: k.namespace + "/" + k.name, Value: value})
}

// cause is what an object waits for.
type cause struct{ object, text string }

// observe keeps the record's status on the first object that is waited for.
func (d *deployment) observe(event *orchestration.Event) {
	latest := cause{event.ResourceLabel, "waiting"}
	if len(event.WaitStatus) > 0 {
		latest.text = withDetails(event.WaitStatus[0].Description, event.WaitDetails)
	}
	waits := event.Stage == orchestration.Event_WAITING || event.Stage == orchestration.Event_RUNNING
	switch i := slices.IndexFunc(d.awaited, func(c cause) bool { return c.object == latest.object }); {
	case waits && i < 0:
		d.awaited = append(d.awaited, latest)
	case waits:
		d.awaited[i] = latest
	case i >= 0:
		d.awaited = slices.Delete(d.awaited, i, i+1)
	}
	if len(d.awaited) > 0 && d.progress != nil {
		text := d.awaited[0].object + ": " + d.awaited[0].text
		if len(d.awaited) > 1 {
			text += fmt.Sprintf(" (and %d more)", len(d.awaited)-1)
		}
		d.progress.say(text)
	}
}

// explain puts the objects' own failures in place of the plan's summary of them.
func (d *deployment) explain(err error) error {
	if !errors.Is(err, deploy.ErrFailed) {
		return err
	}
	var causes []string
	for _, f := range d.Outcome().Failures {
		if !f.Waiting {
			causes = append(causes, f.Object+": "+withDetails(f.Reason, f.Details))
		}
	}
	return outcome{code: failed, text: cmp.Or(strings.Join(causes, " // "), err.Error()), retry: true}
}

// withDetails gives one line, which a column of kubectl get can hold.
func withDetails(reason, details string) string {
	for line := range strings.Lines(details) {
		if line = strings.TrimSpace(line); line != "" {
			reason += "; " + line
		}
	}
	return reason
}

func listErrors(findings []diag.Finding) string {
	var texts []string
	for _, f := range findings {
		if f.Severity == diag.Error {
			texts = append(texts, f.Error())
		}
	}
	return strings.Join(texts, " // ")
}
