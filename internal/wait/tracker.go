// Package wait watches objects until they are ready, and says why they are not.
package wait

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"

	"davit.dev/davit/internal/cluster"
)

const (
	// narrowFeeds is how many namespaces get a watch each before one watch
	// of the whole cluster is tried in their place.
	narrowFeeds = 3
	// idleLife is how long a watch outlives its last user, in case of another.
	idleLife = time.Minute
	// lookTime is how long a single look puts off its watches. Most looks are over by then.
	lookTime = 250 * time.Millisecond
	// maxReaders bounds the requests for logs, and for the Secrets to hide in them, that run at once.
	maxReaders = 8
)

// source is a kind of object to watch.
type source struct {
	schema.GroupVersionResource
	kind string
	// selector is a field selector, or empty.
	selector     string
	metadataOnly bool
}

func sourceOf(resource cluster.Resource) source {
	return source{GroupVersionResource: resource.GroupVersionResource, kind: resource.Kind}
}

// Tracker holds watches that any number of concurrent Wait calls share.
// It starts each when first needed.
type Tracker struct {
	ctx     context.Context
	cancel  context.CancelFunc
	client  *cluster.Client
	running sync.WaitGroup
	readers *semaphore.Weighted
	// kinds remembers what CRDs promise and where related kinds are served.
	kinds  *cache.Expiring
	asking singleflight.Group

	// mu guards feeds and everything in them.
	mu    sync.Mutex
	feeds map[source]map[string]*feed // by namespace; "" is the whole cluster
}

// NewTracker returns a Tracker whose watches last until ctx ends or Close is called.
func NewTracker(ctx context.Context, client *cluster.Client) *Tracker {
	ctx, cancel := context.WithCancel(ctx)
	return &Tracker{
		ctx: ctx, cancel: cancel, client: client, kinds: cache.NewExpiring(),
		readers: semaphore.NewWeighted(maxReaders), feeds: map[source]map[string]*feed{},
	}
}

// Close ends the watches, and any Wait call that is still running.
func (t *Tracker) Close() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.running.Wait()
}

// feedFor returns the feed that covers a namespace. The caller holds t.mu.
func (t *Tracker) feedFor(from source, namespace string, once bool) *feed {
	feeds := t.feeds[from]
	if feeds == nil {
		feeds = map[string]*feed{}
		t.feeds[from] = feeds
	}
	if narrow := feeds[namespace]; narrow != nil {
		return narrow
	}
	wide := feeds[""]
	if wide != nil && !wide.denied() {
		return wide
	}
	if wide == nil && len(feeds) >= narrowFeeds {
		namespace = ""
	}
	ctx, stop := context.WithCancel(t.ctx)
	f := &feed{tracker: t, source: from, namespace: namespace, stop: stop, store: newStore(), readers: map[string]map[*subject]bool{}}
	if once {
		f.watchDelay = lookTime
	}
	feeds[namespace] = f
	if ctx.Err() == nil {
		t.running.Go(func() { f.run(ctx) })
	}
	return f
}

// release ends a subject's subscriptions.
func (t *Tracker) release(s *subject) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for read := range s.reads {
		f := read.feed
		if delete(f.readers[read.key], s); len(f.readers[read.key]) == 0 {
			delete(f.readers, read.key)
		}
		if len(f.readers) > 0 {
			continue
		}
		if f.idle == nil {
			f.idle = time.AfterFunc(idleLife, func() { t.retire(f) })
		}
		f.idle.Reset(idleLife)
	}
	s.reads = nil
}

func (t *Tracker) retire(f *feed) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(f.readers) == 0 && t.feeds[f.source][f.namespace] == f {
		f.stop()
		delete(t.feeds[f.source], f.namespace)
	}
}
