package wait

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// maxWitnesses keeps the requests of one call few, however many objects it has.
	maxWitnesses = 32
	// witnessTime is the least time for which a log must stay open.
	witnessTime = 300 * time.Millisecond
	// witnessPatience is how long the node gets to answer.
	witnessPatience = 10 * time.Second
	// witnessLife bounds the doubt, since a log can also end for other reasons.
	witnessLife = 30 * time.Second
)

// testimony is what following a container's log has shown.
type testimony int32

const (
	awaited testimony = iota
	stillOpen
	ended
	unavailable
)

// witness follows a container's log for a moment. A busy node can go on reporting
// a dead container as running for longer than any fixed delay, but before it waits
// for more of a log it asks the runtime, and ends the log if the container has exited.
type witness struct {
	began     time.Time
	testimony atomic.Int32
}

// askNode reports whether a container that its pod's status calls running really is, if that can be known.
// While the answer is awaited, it does not count as alive.
func (l *look) askNode(pod *corev1.Pod, container corev1.ContainerStatus) (alive, known bool) {
	// One replica speaks for the others, until it has been seen to die.
	key := fmt.Sprint(container.Name, " ", container.RestartCount)
	w := l.witnesses[container.ContainerID]
	if first := l.witnesses[key]; w == nil && first != nil && first.says() != ended {
		w = first
	}
	switch {
	case w != nil:
	case l.closed:
		return true, true
	case l.call.witnessed == maxWitnesses:
		return false, false
	default:
		w = l.callWitness(pod, container)
		l.witnesses[key], l.witnesses[container.ContainerID] = w, w
	}
	switch w.says() {
	case stillOpen:
		return true, true
	case unavailable:
		return false, false
	}
	return l.passed(w.began.Add(witnessLife)), true
}

func (w *witness) says() testimony { return testimony(w.testimony.Load()) }

func (s *subject) callWitness(pod *corev1.Pod, container corev1.ContainerStatus) *witness {
	w := &witness{began: time.Now()}
	if s.witnesses == nil {
		s.witnesses = map[string]*witness{}
	}
	s.call.witnessed++
	s.call.fetches.Go(func() {
		w.testimony.Store(int32(s.call.followLog(pod, container.Name)))
		s.wake()
	})
	return w
}

func (c *call) followLog(pod *corev1.Pod, container string) testimony {
	ctx, stop := context.WithCancel(c.ctx)
	defer stop()
	limit, asked := time.AfterFunc(witnessPatience, stop), time.Now()
	defer limit.Stop()
	options := &corev1.PodLogOptions{Container: container, Follow: true, TailLines: new(int64(0))}
	stream, err := c.client.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return unavailable
	}
	defer stream.Close()
	// The node opens the log before it asks the runtime, and how long that took shows how slow it is.
	limit.Reset(min(witnessTime+4*time.Since(asked), witnessPatience))
	switch _, err := io.Copy(io.Discard, stream); {
	case ctx.Err() != nil:
		return stillOpen
	case err == nil:
		return ended
	}
	return unavailable
}
