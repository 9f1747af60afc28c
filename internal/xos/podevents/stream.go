// Package podevents turns a watch of pods into XOS's pod events: at least once,
// and in order for each pod. Every event is stored before it is sent, with the
// watch's position, so that the next process goes on where this one stopped.
package podevents

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"davit.dev/davit/internal/xos/kafka"
)

const (
	retryPause = time.Second
	// batchSize bounds the changes in one transaction, and the events in flight.
	batchSize = 500
)

// Options configure a Stream.
type Options struct {
	Client kubernetes.Interface
	// Namespace holds the journal.
	Namespace string
	Sealer    Sealer
	// Send returns once all the messages are acknowledged, and fails only when its context ends. No two have the same key.
	Send func(context.Context, []kafka.Message) error
	// Changed is told of each subject whose View may differ. It must not block.
	Changed func(subject string)
	Log     *slog.Logger
}

// Stream follows the pods that davit made, and those of the selected namespaces.
type Stream struct {
	Options
	reselected chan struct{}
	gaps, sent atomic.Int64

	mu       sync.Mutex
	selected map[string]bool
	ledger   *ledger // nil until the journal is read
	// stored counts the events that are in the journal, and so may be sent.
	stored int
}

// New returns a Stream that does nothing until both Run and Select are called.
func New(options Options) *Stream {
	return &Stream{Options: options, reselected: make(chan struct{}, 1)}
}

// AllNamespaces may be selected in place of their names.
const AllNamespaces = "*"

// Select chooses the namespaces whose other pods are followed too.
func (s *Stream) Select(selected map[string]bool) {
	s.mu.Lock()
	s.selected = selected
	s.mu.Unlock()
	signal(s.reselected)
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// View is where a subject stands.
type View struct {
	// Pod is nil if it is gone.
	Pod *Pod
	// Unsent says that an event awaits acknowledgement.
	Unsent bool
	// LastSent is the status of the last acknowledged event, or empty if that is not known.
	LastSent string
}

// View describes a subject. It reports false until the journal has been read.
func (s *Stream) View(name string) (View, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ledger == nil {
		return View{}, false
	}
	subject := s.ledger.subjects[name]
	if subject == nil {
		return View{}, true
	}
	view := View{Unsent: subject.unsent > 0, LastSent: subject.lastSent}
	for _, view.Pod = range subject.pods {
		if !view.Unsent {
			view.LastSent = view.Pod.LastEvent
		}
	}
	return view, true
}

// Subjects lists those that have a pod or an unsent event.
func (s *Stream) Subjects() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ledger == nil {
		return nil
	}
	return slices.Collect(maps.Keys(s.ledger.subjects))
}

// Counts are for metrics. Sent and Gaps count from the start of the process.
type Counts struct{ Unsent, Sent, Gaps int64 }

// Counts may be called at any time.
func (s *Stream) Counts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := Counts{Sent: s.sent.Load(), Gaps: s.gaps.Load()}
	if s.ledger != nil {
		counts.Unsent = int64(len(s.ledger.unsent))
	}
	return counts
}

// Run returns when ctx ends. After any fault it starts again from the journal.
func (s *Stream) Run(ctx context.Context) {
	select {
	case <-s.reselected:
	case <-ctx.Done():
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := s.follow(ctx); ctx.Err() == nil {
			s.Log.Warn("pod events are paused, and will resume from the stored position", "cause", err.Error())
		}
	}, retryPause)
}

// send delivers stored events until ctx ends.
func (s *Stream) send(ctx context.Context, stored, acknowledged chan struct{}) {
	for ctx.Err() == nil {
		s.mu.Lock()
		batch := s.ledger.unsent[:min(s.stored-s.ledger.sent, batchSize)]
		s.mu.Unlock()
		if len(batch) == 0 {
			select {
			case <-stored:
			case <-ctx.Done():
			}
			continue
		}
		for _, wave := range waves(batch) {
			if s.Send(ctx, wave) != nil {
				return
			}
		}
		s.mu.Lock()
		s.ledger.acknowledge(len(batch))
		s.mu.Unlock()
		s.sent.Add(int64(len(batch)))
		for _, c := range batch {
			s.Changed(c.Pod.Subject())
		}
		signal(acknowledged)
	}
}

// waves puts each key's nth event in the nth wave. An event then leaves only
// after the one before it is acknowledged, whatever fails in between.
func waves(batch []change) [][]kafka.Message {
	var waves [][]kafka.Message
	earlier := map[string]int{}
	for _, c := range batch {
		message := c.message()
		n := earlier[message.Key]
		if earlier[message.Key]++; n == len(waves) {
			waves = append(waves, nil)
		}
		waves[n] = append(waves[n], message)
	}
	return waves
}
