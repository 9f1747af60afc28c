package xos

import (
	"context"
	"math"
	"strconv"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// address is where an object is.
type address struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// drift wakes a record when one of its objects changes after its last pass saw
// it. It has one watch of metadata for each resource, and keeps no objects.
type drift struct {
	s      *synchronizer
	client metadata.Interface

	mu        sync.Mutex
	resources map[schema.GroupVersionResource]*watched
	// of has each record's objects, and whether its running pass has named them.
	of map[key]map[address]bool
}

// interest holds the newest resource versions of an object that the watch and the record know.
type interest struct {
	seen, known uint64
	// busy says that a pass is at work on the object.
	busy bool
}

// watched is one resource. It is the store of its reflectors.
type watched struct {
	// narrow says that a watch of the whole cluster was refused, so each namespace has its own.
	narrow    bool
	stops     map[string]context.CancelFunc           // by namespace, with "" for all
	interests map[string]map[string]map[key]*interest // by namespace and name
}

func newDrift(s *synchronizer, client metadata.Interface) *drift {
	return &drift{s: s, client: client, resources: map[schema.GroupVersionResource]*watched{}, of: map[key]map[address]bool{}}
}

// begin and end enclose a pass. Objects that it did not name are no longer watched for the record.
func (d *drift) begin(k key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for at := range d.of[k] {
		d.of[k][at] = false
	}
}

func (d *drift) end(k key) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for at, named := range d.of[k] {
		w := d.resources[at.resource]
		names := w.interests[at.namespace]
		if named {
			i := names[at.name][k]
			if i.busy = false; i.seen > i.known {
				d.s.enqueue(k, settling)
			}
			continue
		}
		delete(d.of[k], at)
		if delete(names[at.name], k); len(names[at.name]) == 0 {
			delete(names, at.name)
		}
		if len(names) == 0 {
			delete(w.interests, at.namespace)
			d.adjust(at.resource)
		}
	}
	if len(d.of[k]) == 0 {
		delete(d.of, k)
	}
}

// watch names an object of the running pass. It must come before the object is read.
func (d *drift) watch(k key, at address) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.resources[at.resource]
	if w == nil {
		w = &watched{stops: map[string]context.CancelFunc{}, interests: map[string]map[string]map[key]*interest{}}
		d.resources[at.resource] = w
	}
	if w.interests[at.namespace] == nil {
		w.interests[at.namespace] = map[string]map[key]*interest{}
		d.adjust(at.resource)
	}
	names := w.interests[at.namespace]
	if names[at.name] == nil {
		names[at.name] = map[key]*interest{}
	}
	if d.of[k] == nil {
		d.of[k] = map[address]bool{}
	}
	names[at.name][k], d.of[k][at] = &interest{busy: true}, true
}

// saw says which version of an object the record has dealt with.
func (d *drift) saw(k key, at address, version string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w := d.resources[at.resource]; w != nil && w.interests[at.namespace][at.name][k] != nil {
		w.interests[at.namespace][at.name][k].known, _ = strconv.ParseUint(version, 10, 64) // 0 makes every change news
	}
}

// adjust starts and stops a resource's watches to fit its interests. It needs d.mu.
func (d *drift) adjust(resource schema.GroupVersionResource) {
	w := d.resources[resource]
	wanted := map[string]bool{}
	for namespace := range w.interests {
		if !w.narrow {
			namespace = ""
		}
		wanted[namespace] = true
	}
	for namespace, stop := range w.stops {
		if !wanted[namespace] {
			stop()
			delete(w.stops, namespace)
		}
	}
	for namespace := range wanted {
		if w.stops[namespace] == nil {
			w.stops[namespace] = d.start(&feed{d, w, resource, namespace})
		}
	}
	if len(wanted) == 0 {
		delete(d.resources, resource)
	}
}

func (d *drift) start(f *feed) context.CancelFunc {
	// A record's status already says what it is refused.
	ctx, stop := context.WithCancel(klog.NewContext(d.s.lifetime, logr.Discard()))
	objects := d.client.Resource(f.resource).Namespace(f.namespace)
	source := toolscache.ToListWatcherWithWatchListSemantics(&toolscache.ListWatch{
		WatchFuncWithContext: objects.Watch,
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := objects.List(ctx, options)
			if apierrors.IsForbidden(err) {
				f.refused()
			}
			return list, err
		},
	}, f)
	d.s.spawn(func() {
		toolscache.NewReflectorWithOptions(source, &metav1.PartialObjectMetadata{}, f, toolscache.ReflectorOptions{Name: f.resource.String()}).RunWithContext(ctx)
	})
	return stop
}

// feed takes what one reflector sees.
type feed struct {
	d         *drift
	w         *watched
	resource  schema.GroupVersionResource
	namespace string
}

// IsWatchListSemanticsUnSupported keeps the reflector to plain lists, whose refusal the feed sees.
func (*feed) IsWatchListSemanticsUnSupported() bool { return true }

func (f *feed) refused() {
	f.d.mu.Lock()
	defer f.d.mu.Unlock()
	if f.d.resources[f.resource] == f.w && !f.w.narrow {
		f.w.narrow = true
		f.d.adjust(f.resource)
	}
}

func (f *feed) observe(interests map[key]*interest, version string) {
	number, err := strconv.ParseUint(version, 10, 64)
	if err != nil {
		number = math.MaxUint64
	}
	for k, i := range interests {
		if i.seen = max(i.seen, number); !i.busy && i.seen > i.known {
			f.d.s.enqueue(k, settling)
		}
	}
}

func (f *feed) Add(object any) error {
	f.d.mu.Lock()
	defer f.d.mu.Unlock()
	o := object.(*metav1.PartialObjectMetadata)
	f.observe(f.w.interests[o.Namespace][o.Name], o.ResourceVersion)
	return nil
}

func (f *feed) Update(object any) error { return f.Add(object) }
func (f *feed) Delete(object any) error { return f.Add(object) }
func (f *feed) Resync() error           { return nil }

// Replace takes an object that is not listed as deleted at the list's version.
func (f *feed) Replace(objects []any, listVersion string) error {
	versions := make(map[[2]string]string, len(objects))
	for _, object := range objects {
		o := object.(*metav1.PartialObjectMetadata)
		versions[[2]string{o.Namespace, o.Name}] = o.ResourceVersion
	}
	f.d.mu.Lock()
	defer f.d.mu.Unlock()
	for namespace, names := range f.w.interests {
		if f.namespace != "" && f.namespace != namespace {
			continue
		}
		for name, interests := range names {
			version, listed := versions[[2]string{namespace, name}]
			if !listed {
				version = listVersion
			}
			f.observe(interests, version)
		}
	}
	return nil
}
