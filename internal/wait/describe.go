package wait

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/readiness"
)

const (
	shownCauses = 5
	logWidth    = 500
)

func sameNews(a, b Update) bool {
	return a.Status == b.Status && a.Running == b.Running && a.Details == b.Details &&
		slices.EqualFunc(a.WaitStatus, b.WaitStatus, func(x, y *orchestration.Event_WaitStatus) bool { return proto.Equal(x, y) })
}

func (l *look) describe(o readiness.Fields, status readiness.Status) Update {
	redact := l.call.Redact
	update := Update{Index: l.index, Status: status, Absent: l.absent, Running: l.running && status.State == readiness.Progressing, Help: l.help()}
	var rest string
	update.Reason, rest, _ = strings.Cut(status.Reason, "\n")
	update.ObjectStatus = readiness.StatusJSON(o, redact)
	if description := update.Reason; description != "" {
		if status.Assumed {
			description = "assumed: " + description
		}
		update.WaitStatus = []*orchestration.Event_WaitStatus{{Description: description, Opaque: containersOf(l.telling)}}
	}
	if status.Settled() {
		return update
	}
	var lines []string
	if rest != "" && kindOf(o) != "Pod" { // a pod's causes say the same, with its secrets hidden
		lines = append(lines, rest)
	}
	for _, c := range l.causes[:min(len(l.causes), shownCauses)] {
		lines = append(lines, strings.TrimSuffix(c.subject()+readiness.RedactQuote(c.Text, redact)+": "+c.Said, ": "))
		for line := range strings.Lines(c.log) {
			lines = append(lines, fmt.Sprintf("  | %.*s", logWidth, strings.TrimRight(line, "\r\n")))
		}
	}
	if more := len(l.causes) - shownCauses; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more causes", more))
	}
	if len(l.hidden) > 0 {
		lines = append(lines, "you may not list "+strings.Join(l.hidden, " or ")+", so a cause may be missing")
	}
	if l.outage != nil {
		lines = append(lines, "the watch is interrupted, and is being retried: "+rootCause(l.outage))
	}
	update.Details = strings.Join(lines, "\n")
	return update
}

// rootCause leaves out the request's URL, which differs from one try to the next.
func rootCause(err error) string {
	if _, after, found := strings.Cut(err.Error(), `": `); found {
		return after
	}
	return err.Error()
}

func (c *cause) subject() string {
	switch {
	case c.pod == nil:
		return ""
	case c.pods == 1:
		return "pod " + c.pod.Name + ": "
	}
	return fmt.Sprintf("%d pods, such as %s: ", c.pods, c.pod.Name)
}

func (l *look) help() string {
	if len(l.causes) == 0 || l.causes[0].pod == nil || l.causes[0].pod.DeletionTimestamp != nil {
		return cluster.Address{Resource: l.Resource, Namespace: l.Namespace, Name: l.Name}.DescribeCommand()
	}
	c := l.causes[0]
	if c.Crash == nil || c.log == "" {
		return cluster.Kubectl(c.pod.Namespace, "describe", "pod", c.pod.Name)
	}
	// While a container waits to restart, its current log is the crashed run's.
	return cluster.Kubectl(c.pod.Namespace, "logs", c.pod.Name, "-c", c.Container)
}
