package wait

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"davit.dev/davit/internal/readiness"
)

const (
	// settleTime is how long a container must be seen running. A node calls a
	// container with no probe ready as it starts, and looks again once a second,
	// so this catches a crash within the first two seconds.
	settleTime = 3 * time.Second
	// longestSettle bounds the wait for a container that has crashed before,
	// which must outlive its last run.
	longestSettle = 15 * time.Second
	// nodeLag is how late a node that is not overloaded reports a change.
	nodeLag = time.Second
	// stampError is what the server's whole-second times may be out by.
	stampError = time.Second
)

// mayBeFlapping reports whether a workload became ready so lately that its pods may be between crashes.
func (l *look) mayBeFlapping(o readiness.Fields) bool {
	if l.call.Sandbox || !keepsPods(o) {
		return false
	}
	last := lastWrite(o, true)
	return last.IsZero() || l.now.Sub(last) < longestSettle+stampError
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
		if !l.call.once && !l.closed && !l.passed(l.firstSeen(counts).Add(settleTime)) {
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
	l.dismissWitnesses()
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
		if container.State.Running == nil || container.ContainerID == "" {
			continue
		}
		need := settleTime
		if last := container.LastTerminationState.Terminated; last != nil {
			need = min(longestSettle, need+max(0, last.FinishedAt.Sub(last.StartedAt.Time)))
		}
		// Our own clock times what started during this run, since the node's may differ from it.
		since, started := l.firstSeen(container.ContainerID), container.State.Running.StartedAt.Add(stampError)
		if earlier := !l.Changed || started.Before(lastWrite(l.Applied, false)); earlier && started.Before(since) {
			since = started
		}
		// A node that was slow to report the start may be slower still to report the crash.
		if started.After(l.call.began) {
			need = min(longestSettle, need+max(0, since.Sub(started)-nodeLag))
		}
		longEnough, alive := l.passed(since.Add(need)), l.seenAlive(pod, container)
		steady = steady && longEnough && alive
	}
	return steady
}
