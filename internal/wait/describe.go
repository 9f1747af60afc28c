package wait

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/api/runtime"
	"davit.dev/davit/internal/diag"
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
	if o["status"] != nil {
		update.ObjectStatus, _ = json.Marshal(redacted(o["status"], !readiness.Builtin(l.Resource.Group), redact)) // it came from JSON
	}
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
	if rest != "" && (l.Resource.Kind != "Pod" || len(l.causes) == 0) {
		lines = append(lines, rest)
	}
	for _, c := range l.causes[:min(len(l.causes), shownCauses)] {
		lines = append(lines, c.subject()+readiness.RedactQuote(c.Text, redact))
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
	command := func(namespace string, args ...string) string {
		if namespace != "" {
			args = append([]string{"-n", namespace}, args...)
		}
		for i, arg := range args {
			// The names of some kinds, such as Roles, may hold anything.
			if strings.Trim(arg, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.:_") != "" {
				args[i] = diag.ShellQuote(arg)
			}
		}
		return "kubectl " + strings.Join(args, " ")
	}
	if len(l.causes) > 0 && l.causes[0].pod != nil && l.causes[0].pod.DeletionTimestamp == nil {
		c := l.causes[0]
		if c.Crash == nil || c.log == "" {
			return command(c.pod.Namespace, "describe", "pod", c.pod.Name)
		}
		// While a container waits to restart, its current log is the crashed run's.
		return command(c.pod.Namespace, "logs", c.pod.Name, "-c", c.Container)
	}
	name := l.Resource.GroupResource().String()
	if readiness.Builtin(l.Resource.Group) {
		name = strings.ToLower(l.Resource.Kind)
	}
	return command(l.Namespace, "describe", name, l.Name)
}

// redacted copies a status. In that of a built-in kind only messages are free text.
func redacted(value any, free bool, redact func(string) string) any {
	switch value := value.(type) {
	case string:
		if free {
			return redact(value)
		}
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = redacted(item, free, redact)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(value))
		for name, item := range value {
			out[name] = redacted(item, free || name == "message", redact)
		}
		return out
	}
	return value
}

func containersOf(pod *corev1.Pod) *anypb.Any {
	if pod == nil || len(pod.Status.ContainerStatuses) == 0 {
		return nil
	}
	all := &runtime.ContainerWaitStatus{IsReady: readiness.PodReady(pod)}
	for _, container := range pod.Status.InitContainerStatuses {
		all.Initializers = append(all.Initializers, containerOf(pod, container))
	}
	for _, container := range pod.Status.ContainerStatuses {
		all.Containers = append(all.Containers, containerOf(pod, container))
	}
	packed, _ := anypb.New(all) // fails only on text that is not UTF-8, which the server refuses
	return packed
}

func containerOf(pod *corev1.Pod, container corev1.ContainerStatus) *runtime.ContainerUnitWaitStatus {
	status := &runtime.Diagnostics{RestartCount: container.RestartCount, IsReady: container.Ready}
	ended := container.LastTerminationState.Terminated
	switch state := container.State; {
	case state.Running != nil:
		status.State, status.Started, ended = runtime.Diagnostics_RUNNING, timestamppb.New(state.Running.StartedAt.Time), nil
	case state.Terminated != nil:
		status.State, status.Started, ended = runtime.Diagnostics_TERMINATED, timestamppb.New(state.Terminated.StartedAt.Time), state.Terminated
	case state.Waiting != nil:
		status.State, status.WaitingReason = runtime.Diagnostics_WAITING, state.Waiting.Reason
	}
	if ended != nil {
		status.TerminatedReason, status.ExitCode, status.Crashed = ended.Reason, ended.ExitCode, ended.ExitCode != 0
	}
	reference := &runtime.ContainerReference{
		UniqueId:       pod.Namespace + "/" + pod.Name + "/" + container.Name,
		HumanReference: pod.Name + "/" + container.Name,
		Kind:           runtime.ContainerKind_SUPPORT,
	}
	if container.Name == pod.Spec.Containers[0].Name {
		reference.Kind = runtime.ContainerKind_PRIMARY
	}
	return &runtime.ContainerUnitWaitStatus{Reference: reference, Name: container.Name, Status: status}
}
