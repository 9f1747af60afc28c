package xos

import (
	"context"
	"math"
	"strconv"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// feed is the store of one reflector, which lists and watches a resource's metadata.
type feed struct {
	d         *drift
	w         *watched
	resource  schema.GroupVersionResource
	namespace string
	stop      context.CancelFunc
	// present has the objects that exist. It is nil until they have been listed, and needs d.mu.
	present sets.Set[types.NamespacedName]
}

func (f *feed) start() {
	// A record's status already says what it is refused.
	ctx, stop := context.WithCancel(klog.NewContext(f.d.s.lifetime, logr.Discard()))
	f.stop = stop
	objects := f.d.client.Resource(f.resource).Namespace(f.namespace)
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
	options := toolscache.ReflectorOptions{Name: f.resource.String()}
	reflector := toolscache.NewReflectorWithOptions(source, &metav1.PartialObjectMetadata{}, f, options)
	f.d.s.spawn(func() { reflector.RunWithContext(ctx) })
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

func (f *feed) Add(object any) error    { return f.change(object, true) }
func (f *feed) Update(object any) error { return f.change(object, true) }
func (f *feed) Delete(object any) error { return f.change(object, false) }
func (f *feed) Resync() error           { return nil }

func (f *feed) change(object any, exists bool) error {
	f.d.mu.Lock()
	defer f.d.mu.Unlock()
	o := object.(*metav1.PartialObjectMetadata)
	if name := (types.NamespacedName{Namespace: o.Namespace, Name: o.Name}); exists {
		f.present.Insert(name)
	} else {
		f.present.Delete(name)
	}
	f.observe(f.w.interests[o.Namespace][o.Name], o.ResourceVersion)
	return nil
}

// Replace takes an object that is not listed as deleted at the list's version.
func (f *feed) Replace(objects []any, listVersion string) error {
	versions := make(map[types.NamespacedName]string, len(objects))
	for _, object := range objects {
		o := object.(*metav1.PartialObjectMetadata)
		versions[types.NamespacedName{Namespace: o.Namespace, Name: o.Name}] = o.ResourceVersion
	}
	f.d.mu.Lock()
	defer f.d.mu.Unlock()
	f.present = sets.KeySet(versions)
	for namespace, names := range f.w.interests {
		if f.namespace != "" && f.namespace != namespace {
			continue
		}
		for name, interests := range names {
			version, listed := versions[types.NamespacedName{Namespace: namespace, Name: name}]
			if !listed {
				version = listVersion
			}
			f.observe(interests, version)
		}
	}
	return nil
}
