package wait

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"davit.dev/davit/internal/readiness"
)

const (
	logLines   = 10
	logBytes   = 64 << 10
	logTimeout = 10 * time.Second
	logDenied  = "(you may not read its log)"
)

// logTail is the end of the log of a crashed container. It is kept from one
// crash to the next, so that the text does not flicker.
type logTail struct {
	mu       sync.Mutex
	run      string // the container run last asked for
	fetching bool
	text     string
}

// logOf returns the log known for a cause, with its secrets still in it, and fetches it once for each crash.
func (l *look) logOf(c *cause) string {
	if l.call.Sandbox {
		return ""
	}
	if l.logs == nil {
		l.logs = map[string]*logTail{}
	}
	tail := l.logs[c.Key]
	if tail == nil {
		tail = &logTail{}
		l.logs[c.Key] = tail
	}
	tail.mu.Lock()
	defer tail.mu.Unlock()
	// Of many pods that crash alike, one log is enough.
	if run := string(c.pod.UID) + c.Crash.ContainerID; tail.run != run && !tail.fetching && (tail.text == "" || c.pods == 1) {
		tail.run, tail.fetching = run, true
		s, pod, container := l.subject, c.pod, c.Container
		s.call.fetches.Go(func() {
			text := s.call.fetchLog(pod, container)
			tail.mu.Lock()
			if tail.fetching = false; text != "" {
				tail.text = text
			}
			tail.mu.Unlock()
			s.wake()
		})
	}
	l.loading = l.loading || tail.fetching && tail.text == ""
	return tail.text
}

func (c *call) fetchLog(pod *corev1.Pod, container string) string {
	if c.readers.Acquire(c.ctx, 1) != nil {
		return ""
	}
	defer c.readers.Release(1)
	ctx, cancel := context.WithTimeout(c.ctx, logTimeout)
	defer cancel()
	// The container may have restarted meanwhile, so the crash may be either run.
	restarted := true
	for _, status := range readiness.Containers(pod) {
		if status.Name == container {
			restarted = status.State.Terminated == nil
		}
	}
	for _, previous := range []bool{restarted, !restarted} {
		options := &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: new(int64(logLines))}
		stream, err := c.client.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
		if apierrors.IsForbidden(err) {
			return logDenied
		} else if err != nil {
			continue
		}
		data, _ := io.ReadAll(io.LimitReader(stream, logBytes))
		_ = stream.Close()
		if len(data) == logBytes {
			// Half a secret could not be recognised, so drop the cut line.
			data = data[:bytes.LastIndexByte(data, '\n')+1]
		}
		// The node answers with this text, and status 200, for a log that it has removed.
		if text := strings.TrimRight(string(data), "\r\n"); text != "" && !strings.HasPrefix(text, "unable to retrieve container logs for ") {
			return text
		}
	}
	return ""
}
