package wait

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilwait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/pager"
	"k8s.io/klog/v2"

	"davit.dev/davit/internal/cluster"
)

const (
	firstRetry = 100 * time.Millisecond
	// lastRetry is short so that causes still come promptly after an outage.
	lastRetry   = 2 * time.Second
	deniedRetry = 30 * time.Second
	// warmUp is how long after an outage a refusal is put down to the server's restart.
	warmUp = 10 * time.Second
	// watchLife bounds how long a silently dead connection can hide changes.
	watchLife = 5 * time.Minute
)

// errNoWatch means that a kind can be listed and not watched, which leaves listing it again.
var errNoWatch = errors.New("cannot watch")

// feed mirrors one kind in one namespace, by a list and then a watch, which
// every server can serve. Unlike an informer it tells its readers how far it
// has read, and when it is refused or cut off.
type feed struct {
	tracker *Tracker
	source
	namespace string
	stop      context.CancelFunc
	// watchDelay parts the first list from the watch, which then misses nothing.
	watchDelay time.Duration

	store
	// version is the resource version up to which the store is complete.
	version string
	listed  bool
	// err is why the store may be out of date.
	err error
	// warming says that err came soon after an outage.
	warming bool
	readers map[string]map[*subject]bool // by index key
	idle    *time.Timer
}

// A server that has just restarted refuses everyone for a moment, so a feed
// that has worked, or was lately cut off, does not count as denied.
func (f *feed) denied() bool { return !f.listed && !f.warming && apierrors.IsForbidden(f.err) }

func (f *feed) run(ctx context.Context) {
	ctx = klog.NewContext(ctx, klog.Logger{})
	pause, version := firstRetry, ""
	var cutOff time.Time
	for {
		var err error
		began := time.Now()
		if version == "" {
			version, err = f.list(ctx)
		}
		if err == nil {
			version, err = f.watch(ctx, version)
		}
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) {
			version, err = "", nil
		}
		if time.Since(began) > lastRetry {
			pause = firstRetry
		}
		if err != nil {
			version = ""
		}
		if err != nil && !errors.Is(err, errNoWatch) {
			if !apierrors.IsForbidden(err) {
				cutOff = time.Now()
			}
			f.update(func() {
				if f.err, f.warming = err, time.Since(cutOff) < warmUp; f.denied() {
					pause = deniedRetry
				}
			})
		}
		asked, _ := apierrors.SuggestsClientDelay(err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(utilwait.Jitter(max(pause, time.Duration(asked)*time.Second), 0.2)):
			pause = min(2*pause, lastRetry)
		}
	}
}

// update changes the feed as a whole, and wakes all its readers.
func (f *feed) update(change func()) {
	f.tracker.mu.Lock()
	defer f.tracker.mu.Unlock()
	change()
	for key := range f.readers {
		f.wake(key)
	}
}

func (f *feed) wake(key string) {
	for reader := range f.readers[key] {
		reader.wake()
	}
}

func (f *feed) listWatch() cluster.ListWatch {
	return cluster.ListWatch{Client: f.tracker.client, Query: cluster.Query{
		Resource:  cluster.Resource{GroupVersionResource: f.GroupVersionResource, Kind: f.kind},
		Namespace: f.namespace, Fields: f.selector, MetadataOnly: f.metadataOnly,
	}}
}

// tidy gives a typed object the kind that decoding leaves out, and drops its managers' fields, which are much of its size.
func (f *feed) tidy(object runtime.Object) {
	if _, untyped := object.(runtime.Unstructured); untyped {
		return
	}
	object.GetObjectKind().SetGroupVersionKind(f.GroupVersion().WithKind(f.kind))
	if typed, ok := object.(metav1.Object); ok {
		for managers, i := typed.GetManagedFields(), 0; i < len(managers); i++ {
			managers[i].FieldsV1 = nil
		}
	}
}

func (f *feed) list(ctx context.Context) (string, error) {
	pages := pager.New(f.listWatch().List)
	pages.PageSize = 2000
	list, _, err := pages.List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	items, err := meta.ExtractListWithAlloc(list)
	if err != nil {
		return "", err
	}
	header, err := meta.ListAccessor(list)
	if err != nil {
		return "", err
	}
	for _, item := range items {
		f.tidy(item)
	}
	f.update(func() {
		f.replace(items)
		f.version, f.listed, f.err = header.GetResourceVersion(), true, nil
	})
	return header.GetResourceVersion(), nil
}

// watch returns the version to resume from.
func (f *feed) watch(ctx context.Context, version string) (string, error) {
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(f.watchDelay):
		f.watchDelay = 0
	}
	ctx, cancel := context.WithTimeout(ctx, watchLife)
	defer cancel()
	stream, err := f.listWatch().Watch(ctx, version)
	if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
		return "", errNoWatch
	} else if err != nil {
		return "", err
	}
	defer stream.Stop()
	opened := time.Now()
	for event := range stream.ResultChan() {
		if ctx.Err() != nil {
			break
		}
		object, ok := event.Object.(metav1.Object)
		if event.Type == watch.Error || !ok {
			return "", apierrors.FromObject(event.Object)
		}
		f.tidy(event.Object)
		version = object.GetResourceVersion()
		f.tracker.mu.Lock()
		f.version = version
		if event.Type != watch.Bookmark {
			for _, key := range f.put(object, event.Type == watch.Deleted) {
				f.wake(key)
			}
		}
		f.tracker.mu.Unlock()
	}
	// This is how client-go shows a connection that a proxy took and then dropped.
	if time.Since(opened) < time.Second {
		return "", errors.New("the connection was closed")
	}
	return version, nil
}
