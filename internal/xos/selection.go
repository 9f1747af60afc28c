package xos

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// refusalPatience outlasts the moment for which a restarted API server refuses
// everyone. Dropping a namespace forgets its pods, and so loses their deletions.
const refusalPatience = 10 * time.Second

// viewpoint is a namespace of records, and one whose pods they are to import.
type viewpoint struct{ records, pods string }

// selection has, for each namespace of records, the namespaces whose pods it imports.
type selection map[string]map[string]bool

func (s selection) importers(podNamespace string) []string {
	var namespaces []string
	for namespace, selected := range s {
		if selected[podNamespace] || selected[allNamespaces] {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces
}

func (s selection) namespaces() map[string]bool {
	all := map[string]bool{}
	for _, selected := range s {
		maps.Copy(all, selected)
	}
	return all
}

func (p *pull) reselect() {
	select {
	case p.stale <- struct{}{}:
	default:
	}
}

// run follows pods, and keeps the selection current, until ctx ends.
func (p *pull) run(ctx context.Context) {
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { p.stream.Run(ctx) })
	for ctx.Err() == nil {
		chosen, err := p.choose(ctx)
		next, old := probeInterval, p.selection.Load()
		settled := err == nil && len(p.doubts) == 0
		if !settled {
			next = time.Second
		}
		// A new leader cannot tell what the last one had selected, so it sees its doubts out. The stored position keeps.
		if old == nil && settled || old != nil && err == nil && !reflect.DeepEqual(*old, chosen) {
			p.selection.Store(&chosen)
			p.stream.Select(chosen.namespaces())
			p.wakeAll()
		}
		select {
		case <-ctx.Done():
		case <-time.After(next):
		case <-p.stale:
			time.Sleep(settling / 2) // the API server's authorizer learns of a grant by watch too
		}
	}
}

// choose leaves out what a KubernetesService's account may not see for itself.
func (p *pull) choose(ctx context.Context) (selection, error) {
	chosen, doubts := selection{}, map[viewpoint]time.Time{}
	for _, view := range p.viewpoints() {
		actor, err := p.actor(view.records)
		if err == nil {
			err = actor.maySeePods(ctx, view.pods)
		}
		if apierrors.IsForbidden(err) {
			since := cmp.Or(p.doubts[view], time.Now())
			if !p.mayPass(view, since) {
				continue
			}
			doubts[view] = since
		} else if err != nil {
			return nil, err
		}
		if chosen[view.records] == nil {
			chosen[view.records] = map[string]bool{}
		}
		chosen[view.records][view.pods] = true
	}
	p.doubts = doubts
	return chosen, nil
}

// mayPass reports whether a refusal is too young to drop what may have been selected.
func (p *pull) mayPass(view viewpoint, since time.Time) bool {
	old := p.selection.Load()
	if old == nil {
		p.firstRefusal = cmp.Or(p.firstRefusal, since)
		since = p.firstRefusal // or one new refusal after another could hold all events up
	}
	return (old == nil || (*old)[view.records][view.pods]) && time.Since(since) < refusalPatience
}

func (p *pull) viewpoints() (views []viewpoint) {
	for _, service := range p.list(kindKubernetesService, "", "", "") {
		if service.flag("xos_managed") && !service.deleting() {
			for _, namespace := range service.texts("namespaces") {
				views = append(views, viewpoint{service.GetNamespace(), namespace})
			}
		}
	}
	return views
}
