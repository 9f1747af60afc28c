package wait

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"davit.dev/davit/internal/readiness"
)

const (
	// probedUptime is how long a container must have run, if a probe also speaks for it.
	probedUptime = 3 * time.Second
	// unprobedUptime is for a container with no probe, which its node calls ready as it starts.
	unprobedUptime = 5 * time.Second
	// longestSettle bounds the wait for a container that has crashed before, or whose node is busy.
	longestSettle = 15 * time.Second
	// usualLag is how late a node that is not overloaded reports a change.
	usualLag = time.Second
	// stampError is what the server's whole-second times may be out by.
	stampError = time.Second
)

// mayBeFlapping reports whether a workload became ready so lately that its pods may be between crashes.
func (l *look) mayBeFlapping(o readiness.Fields) bool {
	if l.call.Sandbox || !keepsPods(o) {
		return false
	}
	last := lastWrite(o, true)
	return last.IsZero() || l.now.Sub(l.call.client.OnOurClock(last)) < longestSettle+stampError
}

// confirm upholds a workload's claim to be ready once its containers have stayed up.
func (l *look) confirm(o readiness.Fields, status readiness.Status) readiness.Status {
	if l.call.Sandbox || !keepsPods(o) {
		return status
	}
	l.lasting = true
	f := l.familyOf(o)
	if f.hidden {
		// A crash shows in the workload's counts too, so wait for those to hold still.
		counts := "counts " + o.Text("metadata", "resourceVersion")
		if !l.call.once && !l.closed && !l.passed(l.firstSeen(counts).Add(unprobedUptime+usualLag)) {
			return progressing("started; checking that it stays up")
		}
		return status
	}
	// A pod's own status is fresher than its workload's count of it.
	ready, steady := 0, 0
	for _, pod := range slices.Concat(f.current, f.old) {
		if readiness.PodReady(pod) {
			ready++
			if l.steady(pod) {
				steady++
			}
		}
	}
	switch wanted := wantedPods(o); {
	case ready < wanted && !l.loading:
		return progressing("%d of %d pods ready", ready, wanted)
	case steady < max(wanted, ready) || l.outage != nil && !l.closed:
		// Even a single look has to see this out.
		l.loading = l.loading || l.call.once && l.outage == nil
		return progressing("started; checking that it stays up")
	}
	return status
}

// noteStarts records when containers are first seen running, so that the time
// until their probes pass counts towards staying up.
func (l *look) noteStarts(pod *corev1.Pod) {
	for _, container := range readiness.Containers(pod) {
		if container.State.Running != nil {
			l.firstSeen(container.ContainerID)
		}
	}
}

func (l *look) steady(pod *corev1.Pod) bool {
	steady := true
	for _, container := range readiness.Containers(pod) {
		// Simulated nodes, such as kwok's, run nothing that could crash.
		if container.State.Running != nil && container.ContainerID != "" {
			steady = l.stayedUp(pod, container) && steady
		}
	}
	return steady
}

// stayedUp reports whether a container has run for long enough, and still does.
func (l *look) stayedUp(pod *corev1.Pod, container corev1.ContainerStatus) bool {
	stamp := container.State.Running.StartedAt.Add(stampError)
	since, started := l.firstSeen(container.ContainerID), l.call.client.OnOurClock(stamp)
	predatesRun := !started.After(l.call.began) && (!l.Changed || stamp.Before(lastWrite(l.Applied, false)))
	if predatesRun && l.now.Sub(started) > witnessLife {
		return true
	}
	// Our own clock times what started during this run, since the node's may differ from the server's.
	var lag time.Duration
	if predatesRun {
		since = started
	} else if started.After(l.call.began) {
		lag = max(0, since.Sub(started)-usualLag)
		l.call.nodeLag[pod.Spec.NodeName] = max(lag, l.call.nodeLag[pod.Spec.NodeName])
	}
	// On a node that was slow to report the start, the program is slow too.
	need := uptimeNeeded(pod, container) + lag
	if !l.passed(since.Add(min(need, longestSettle))) {
		return false
	}
	if alive, known := l.askNode(pod, container); known {
		return alive
	}
	// That leaves the pod's status, so allow for it to be as late as any from this node.
	return l.passed(since.Add(min(need+usualLag+l.call.nodeLag[pod.Spec.NodeName], longestSettle)))
}

// uptimeNeeded includes the length of the last run, since a crash tends to come at the same point.
func uptimeNeeded(pod *corev1.Pod, container corev1.ContainerStatus) time.Duration {
	need := unprobedUptime
	if slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		return c.Name == container.Name && (c.ReadinessProbe != nil || c.StartupProbe != nil)
	}) {
		need = probedUptime
	}
	if last := container.LastTerminationState.Terminated; last != nil {
		need += max(0, last.FinishedAt.Sub(last.StartedAt.Time))
	}
	return need
}
