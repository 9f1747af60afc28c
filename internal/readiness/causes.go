package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Outlook says how likely a cause is to go away by itself.
type Outlook int

// The outlooks, from best to worst.
const (
	OftenHeals Outlook = iota
	// MayRecur is a fault of the kind that rarely heals, while a retry is under way.
	MayRecur
	RarelyHeals
	NeverHeals
)

// Cause is one reason why something is not ready.
type Cause struct {
	Outlook Outlook
	// Label is a few words, such as "crash loop".
	Label string
	// Key is equal for pods that share a cause.
	Key  string
	Text string
	// Said is what the container or its runtime had to say, which may hold the pod's secrets. It follows Text.
	Said string
	// Container and Crash name the run whose log would say more, if there is one.
	Container string
	Crash     *corev1.ContainerStateTerminated
}

// PodCauses says why a pod is not ready. The warnings about it come newest first.
func PodCauses(pod *corev1.Pod, warnings []*corev1.Event) []Cause {
	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		// The scheduler's account of preemption only restates the problem.
		text, _, _ := strings.Cut(scheduled.Message, " preemption: ")
		return []Cause{{Label: "not scheduled", Key: "schedule " + text, Text: join(": ", scheduled.Reason, text)}}
	}
	var causes []Cause
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		causes = append(causes, Cause{Label: pod.Status.Reason, Key: pod.Status.Reason, Text: join(": ", pod.Status.Reason, pod.Status.Message)})
	}
	started, probed := false, false
	for _, container := range Containers(pod) {
		started = started || container.State.Waiting == nil || container.LastTerminationState.Terminated != nil
		probed = probed || !container.Ready && (container.State.Running != nil || container.RestartCount > 0)
		if cause, ok := containerCause(pod, container, warnings); ok {
			started = true
			causes = append(causes, cause)
		}
	}
	for _, event := range warnings {
		cause := Cause{Label: event.Reason, Key: event.Reason, Text: join(": ", event.Reason, event.Message)}
		switch event.Reason {
		case "Failed", "BackOff", "InspectFailed", "ErrImageNeverPull", "FailedScheduling":
			continue // the pod's status says the same, and is never out of date
		case "Unhealthy":
			if !probed {
				continue
			}
			cause = probeCause(pod, event)
		case "FailedPostStartHook":
			if !probed {
				continue
			}
			cause.Text, cause.Said = event.Reason, event.Message
		default:
			if started {
				continue // mounts and networking are settled once a container has been tried
			}
		}
		if !slices.ContainsFunc(causes, func(c Cause) bool { return c.Key == cause.Key }) {
			causes = append(causes, cause)
		}
	}
	if ready := podCondition(pod, corev1.PodReady); len(causes) == 0 && ready.Reason == "ReadinessGatesNotReady" {
		causes = append(causes, Cause{Label: "readiness gate", Key: ready.Reason, Text: ready.Message})
	}
	return causes
}

func probeCause(pod *corev1.Pod, event *corev1.Event) Cause {
	probe, _, _ := strings.Cut(event.Message, " ")
	cause := Cause{Label: strings.ToLower(probe) + " probe failing", Key: probe + event.InvolvedObject.FieldPath}
	cause.Text = strings.TrimSuffix(strings.TrimSpace(event.Message), ":")
	// Only a probe that is a command quotes the container.
	if slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), hasExecProbe) {
		cause.Text, cause.Said, _ = strings.Cut(cause.Text, ": ")
	}
	return cause
}

func hasExecProbe(c corev1.Container) bool {
	probes := []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe}
	return slices.ContainsFunc(probes, func(probe *corev1.Probe) bool { return probe != nil && probe.Exec != nil })
}

func containerCause(pod *corev1.Pod, container corev1.ContainerStatus, warnings []*corev1.Event) (Cause, bool) {
	if waiting := container.State.Waiting; waiting != nil {
		cause := Cause{Outlook: RarelyHeals}
		text := waiting.Message
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
			cause.Label, text = "cannot pull the image", pullError(container, warnings)
		case "InvalidImageName":
			cause.Label, cause.Outlook = "invalid image name", NeverHeals
		case "CreateContainerConfigError":
			cause.Label = "bad configuration"
		case "CreateContainerError", "RunContainerError", "PreCreateHookError", "PreStartHookError", "PostStartHookError":
			cause.Label, cause.Said, text = "cannot start", text, ""
		}
		if cause.Label != "" {
			cause.Key = container.Name + " " + cause.Label
			cause.Text = join(": ", "container "+container.Name, cause.Label, text)
			return cause, true
		}
	}
	return crashCause(pod, container)
}

func crashCause(pod *corev1.Pod, container corev1.ContainerStatus) (Cause, bool) {
	crash := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
	isInit := slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container.Name && c.RestartPolicy == nil })
	if crash == nil || container.Ready || crash.ExitCode == 0 && (isInit || OneShot(pod)) {
		return Cause{}, false
	}
	cause := Cause{Outlook: RarelyHeals, Label: "crash loop", Container: container.Name, Crash: crash}
	switch {
	case pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Status.Phase == corev1.PodFailed:
		// Whoever owns the pod decides whether to try again.
		cause.Outlook, cause.Label = OftenHeals, "a container failed"
	case container.State.Running != nil || container.RestartCount == 0:
		cause.Outlook, cause.Label = MayRecur, "a container crashed"
	}
	mayBeKilled := func(c corev1.Container) bool {
		return c.Name == container.Name && (c.LivenessProbe != nil || c.StartupProbe != nil) && pod.DeletionTimestamp == nil
	}
	cause.Key = fmt.Sprintf("container %s exited with code %d", container.Name, crash.ExitCode)
	switch {
	case crash.Reason == "OOMKilled":
		cause.Key += " (OOMKilled: it ran out of memory)"
	case (crash.ExitCode == 137 || crash.ExitCode == 143) && slices.ContainsFunc(pod.Spec.Containers, mayBeKilled):
		// The node drops its events about a pod that has had many, so the probe's own may never come.
		cause.Key += " (killed, most likely for failing its liveness or startup probe)"
	case crash.ExitCode == 0:
		cause.Key += ", but is meant to keep running"
	case crash.Reason != "" && crash.Reason != "Error":
		cause.Key += " (" + crash.Reason + ")"
	}
	cause.Text, cause.Said = cause.Key, strings.TrimSpace(crash.Message)
	return cause, true
}

// pullError finds the runtime's own words, which the message of a back-off may lack.
func pullError(container corev1.ContainerStatus, warnings []*corev1.Event) string {
	text := container.State.Waiting.Message
	if container.State.Waiting.Reason != "ImagePullBackOff" {
		return text
	}
	if _, cause, found := strings.Cut(text, ": ErrImagePull: "); found {
		return cause
	}
	for _, event := range warnings {
		if strings.HasPrefix(event.Message, "Failed to pull image") && strings.HasSuffix(event.InvolvedObject.FieldPath, "{"+container.Name+"}") {
			return event.Message
		}
	}
	return text
}
