package wait

import (
	"context"
	"io"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// slowStart is the time from a pod's creation to a container's start that suggests a busy node.
	slowStart = 3 * time.Second
	// maxWitnesses keeps the requests of one call few, however many objects it has.
	maxWitnesses = 16
	// witnessTime is how long an open stream takes to show that its container has exited.
	witnessTime = time.Second
	// witnessLife bounds the doubt, since a stream can also end for other reasons.
	witnessLife = 30 * time.Second
)

// witness follows a container's log, which ends when the container does. A busy
// node can go on reporting a dead container as running for longer than any
// fixed delay, but it serves logs from the runtime itself.
type witness struct {
	containerID string
	began       time.Time
	stop        context.CancelFunc

	mu sync.Mutex
	// opened is zero until the node answers.
	opened         time.Time
	ended, useless bool
}

// seenAlive reports whether a container that its pod's status calls running really is, as far as can be told.
func (l *look) seenAlive(pod *corev1.Pod, container corev1.ContainerStatus) bool {
	started, w := container.State.Running.StartedAt.Time, l.witnesses[container.Name]
	if w == nil || w.containerID != container.ContainerID {
		// One replica speaks for the others, until it has been seen to die.
		if w != nil && !w.hasEnded() || l.closed || l.call.witnessed == maxWitnesses ||
			started.Sub(pod.CreationTimestamp.Time) < slowStart || l.now.Sub(started) > witnessLife {
			return true
		}
		w = l.callWitness(pod, container)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.useless || !w.ended && !w.opened.IsZero() && l.passed(w.opened.Add(witnessTime)) || l.passed(w.began.Add(witnessLife))
}

func (w *witness) hasEnded() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ended
}

func (s *subject) callWitness(pod *corev1.Pod, container corev1.ContainerStatus) *witness {
	ctx, stop := context.WithTimeout(s.call.ctx, witnessLife)
	w := &witness{containerID: container.ContainerID, began: time.Now(), stop: stop}
	if s.witnesses == nil {
		s.witnesses = map[string]*witness{}
	}
	s.witnesses[container.Name] = w
	s.call.witnessed++
	note := func(change func()) {
		w.mu.Lock()
		change()
		w.mu.Unlock()
		s.wake()
	}
	s.call.fetches.Go(func() {
		defer stop()
		options := &corev1.PodLogOptions{Container: container.Name, Follow: true, TailLines: new(int64(0))}
		stream, err := s.call.client.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
		if err != nil {
			note(func() { w.useless = true })
			return
		}
		defer stream.Close()
		note(func() { w.opened = time.Now() })
		if _, err := io.Copy(io.Discard, stream); err == nil {
			note(func() { w.ended = true })
		}
	})
	return w
}

func (s *subject) dismissWitnesses() {
	for _, w := range s.witnesses {
		w.stop()
	}
}
