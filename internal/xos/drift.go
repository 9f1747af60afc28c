package xos

import (
	"cmp"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"davit.dev/davit/internal/cluster"
)

// address is where an object is.
type address struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// drift wakes a record when one of its objects changes after its last pass saw
// it. It has one watch of metadata for each resource, and keeps only names.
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

// watched is one resource.
type watched struct {
	// narrow says that a watch of the whole cluster was refused, so each namespace has its own.
	narrow    bool
	feeds     map[string]*feed                        // by namespace, with "" for all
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
		w = &watched{feeds: map[string]*feed{}, interests: map[string]map[string]map[key]*interest{}}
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

// absent reports whether a watch, which may lag, shows that an object does not exist.
func (d *drift) absent(at cluster.Address) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.resources[at.GroupVersionResource]
	if w == nil {
		return false
	}
	f := cmp.Or(w.feeds[at.Namespace], w.feeds[""])
	return f != nil && f.present != nil && !f.present.Has(types.NamespacedName{Namespace: at.Namespace, Name: at.Name})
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
	for namespace, f := range w.feeds {
		if !wanted[namespace] {
			f.stop()
			delete(w.feeds, namespace)
		}
	}
	for namespace := range wanted {
		if w.feeds[namespace] == nil {
			w.feeds[namespace] = &feed{d: d, w: w, resource: resource, namespace: namespace}
			w.feeds[namespace].start()
		}
	}
	if len(wanted) == 0 {
		delete(d.resources, resource)
	}
}
