package podevents

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// maxBacklog is the weight of unsent events at which reading pauses until the broker is back.
	maxBacklog = 128 << 20
	// lazyStore is how long acknowledgements wait for a change to be stored with.
	lazyStore = 500 * time.Millisecond
	// idleStore is how often the position is stored while only unreported changes move it.
	idleStore = time.Minute
)

// follower is one run from the journal to the first fault. Only its goroutine
// changes the ledger's pods and position.
type follower struct {
	*Stream
	journal journal
	// pending are applied to the ledger and not yet stored.
	pending    []change
	last       transaction // as stored, without its changes
	storedAt   time.Time
	newEvents  chan struct{}
	acked      chan struct{}
	background sync.WaitGroup
}

func (s *Stream) follow(parent context.Context) error {
	f := &follower{Stream: s, newEvents: make(chan struct{}, 1), acked: make(chan struct{}, 1)}
	f.journal.store = s.Client.CoreV1().ConfigMaps(s.Namespace)
	ctx, cancel := context.WithCancel(parent)
	defer f.background.Wait()
	defer cancel()

	transactions, damaged, err := f.journal.load(ctx)
	if err != nil {
		return fmt.Errorf("read the journal of pod events: %w", err)
	}
	l := replay(transactions)
	s.mu.Lock()
	s.ledger, s.stored = l, l.sent+len(l.unsent)
	s.mu.Unlock()
	for _, subject := range s.Subjects() {
		s.Changed(subject)
	}
	f.background.Go(func() { s.send(ctx, f.newEvents, f.acked) })

	// A new snapshot leaves behind whatever the last writer left half done.
	if err = f.list(ctx, damaged); err == nil {
		err = f.store(ctx, true)
	}
	if err != nil {
		return err
	}
	// The pause counts from a watch's start, so it holds back only one that ends at once.
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		if err = f.watchOrList(ctx); err != nil {
			cancel()
		}
	}, retryPause)
	if err == nil || errors.Is(err, errStopped) {
		// Saving the position spares the next process duplicates and a gap.
		f.background.Wait()
		last, done := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer done()
		if f.last.Position != l.position || f.last.Sent != l.sent {
			return f.store(last, false)
		}
	}
	return err
}

var errStopped = errors.New("stopped between transactions")

func (f *follower) watchOrList(ctx context.Context) error {
	err := f.watch(ctx)
	if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
		return err
	}
	if err := f.list(ctx, true); err != nil {
		return err
	}
	return f.store(ctx, false)
}

// watch returns nil when the server ends the watch in good order.
func (f *follower) watch(ctx context.Context) error {
	watcher, err := f.Client.CoreV1().Pods("").Watch(ctx, metav1.ListOptions{
		ResourceVersion: f.ledger.position, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(600)),
	})
	if err != nil {
		return err
	}
	buffered, stop := f.buffer(watcher)
	defer stop()
	var due <-chan time.Time
	for {
		events := buffered
		if f.backlogged() {
			events = nil
		}
		mustStore := false
		select {
		case <-ctx.Done():
		case <-f.reselected:
			err = f.list(ctx, false)
		case <-f.acked:
			if due == nil {
				due = time.After(lazyStore)
			}
		case <-due:
			due, mustStore = nil, true
		case event, open := <-events:
			if !open && ctx.Err() == nil {
				return nil
			}
			err = f.take(event)
			for err == nil && len(events) > 0 && len(f.pending) < batchSize && !f.backlogged() {
				event = <-events
				err = f.take(event)
			}
			mustStore = event.Type != watch.Bookmark && time.Since(f.storedAt) > idleStore
		}
		if ctx.Err() != nil {
			return errStopped
		}
		if len(f.pending) > 0 || mustStore {
			if err := f.store(ctx, false); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

// buffer gathers what arrives during one write, for the next.
func (f *follower) buffer(watcher watch.Interface) (events <-chan watch.Event, stop func()) {
	buffered, stopped := make(chan watch.Event, batchSize), make(chan struct{})
	f.background.Go(func() {
		defer close(buffered)
		for event := range watcher.ResultChan() {
			select {
			case buffered <- event:
			case <-stopped:
				return
			}
		}
	})
	return buffered, func() {
		close(stopped)
		watcher.Stop()
	}
}

func (f *follower) backlogged() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ledger.backlog >= maxBacklog
}

func (f *follower) take(event watch.Event) error {
	pod, ok := event.Object.(*corev1.Pod)
	if !ok {
		return apierrors.FromObject(event.Object)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ledger.position = pod.ResourceVersion
	if summary := f.summarise(pod); event.Type != watch.Bookmark && (f.follows(summary) || f.ledger.pods[summary.UID] != nil) {
		f.record(false, f.ledger.compare(summary, event.Type == watch.Deleted)...)
	}
	return nil
}

// follows and record need f.mu.
func (f *follower) follows(pod *Pod) bool {
	return pod.Record != "" || f.selected[pod.Namespace] || f.selected[AllNamespaces]
}

func (f *follower) record(afterGap bool, changes ...change) {
	for _, c := range changes {
		c.AfterGap = afterGap
		f.ledger.apply(c)
		f.pending = append(f.pending, c)
	}
}

// store writes the pending changes to the journal, and so lets them be sent.
func (f *follower) store(ctx context.Context, asSnapshot bool) error {
	f.mu.Lock()
	l := f.ledger
	t, events := transaction{Position: l.position, Sent: l.sent, Changes: f.pending}, l.sent+len(l.unsent)
	// The larger a snapshot is, the rarer, so that a change costs the same however many pods there are.
	if asSnapshot = asSnapshot || f.journal.next-f.journal.snapshot > 100+(len(l.pods)+len(l.unsent))/50; asSnapshot {
		t = l.snapshot()
	}
	f.mu.Unlock()
	if err := f.journal.append(ctx, t, asSnapshot); err != nil {
		return err
	}
	f.mu.Lock()
	f.stored = events
	f.mu.Unlock()
	signal(f.newEvents)
	for _, c := range f.pending {
		f.Changed(c.Pod.Subject())
	}
	f.pending, f.last, f.storedAt = nil, transaction{Position: t.Position, Sent: t.Sent}, time.Now()
	if snapshot := f.journal.snapshot; asSnapshot {
		f.background.Go(func() {
			if err := f.journal.dropBefore(ctx, snapshot); err != nil && ctx.Err() == nil {
				f.Log.Warn("could not trim the journal of pod events", "cause", err.Error())
			}
		})
	}
	return nil
}
