package wait

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/readiness"
)

const (
	kindLife    = time.Minute
	kindTimeout = 10 * time.Second
)

func v1(group, resource, kind string) source {
	return source{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}, kind: kind}
}

func pods() source        { return v1("", "pods", "Pod") }
func claims() source      { return sourceOf(cluster.Claims) }
func replicaSets() source { return v1("apps", "replicasets", "ReplicaSet") }
func warnings() source    { return v1("", "events", "Event").where("type=Warning") }

// eventsOf includes normal events, which is how claims and Jobs tell their fate.
func eventsOf(kind string) source {
	return v1("", "events", "Event").where("involvedObject.kind=" + kind)
}

func (s source) where(selector string) source {
	s.selector = selector
	return s
}

// remembered asks the cluster once for what many calls want to know.
func remembered[T any](t *Tracker, key string, ask func(context.Context) T) T {
	value, _, _ := t.asking.Do(key, func() (any, error) {
		if value, ok := t.kinds.Get(key); ok {
			return value, nil
		}
		ctx, cancel := context.WithTimeout(t.ctx, kindTimeout)
		defer cancel()
		value := ask(ctx)
		t.kinds.Set(key, value, kindLife)
		return value, nil
	})
	return value.(T)
}

// readPromises reads the CRD of each custom kind that will be judged.
func (c *call) readPromises() {
	byKind := map[cluster.Resource][]*subject{}
	for _, s := range c.subjects {
		if group := s.Resource.Group; !readiness.Builtin(group) && !readiness.Own(group) && !s.unattended(s.Applied) {
			byKind[s.Resource] = append(byKind[s.Resource], s)
		}
	}
	var reading sync.WaitGroup
	for resource, subjects := range byKind {
		reading.Go(func() {
			promise := c.promise(resource)
			for _, s := range subjects {
				s.promise = promise
			}
		})
	}
	reading.Wait()
}

func (t *Tracker) promise(resource cluster.Resource) *readiness.Promise {
	return remembered(t, resource.String(), func(ctx context.Context) *readiness.Promise {
		crd, err := t.client.Get(ctx, cluster.Address{Resource: cluster.CRDs, Name: resource.GroupResource().String()})
		if err != nil || crd == nil {
			// Users with rights in one namespace cannot read CRDs, but discovery tells this much.
			return &readiness.Promise{Reports: resource.HasStatus}
		}
		return readiness.PromiseOf(crd.Object, resource.Version)
	})
}

// resourceOf returns the zero Resource for a kind that is not served.
func (t *Tracker) resourceOf(ref readiness.Ref) cluster.Resource {
	gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	return remembered(t, gvk.String(), func(ctx context.Context) cluster.Resource {
		resource, _ := t.client.Resource(ctx, gvk)
		return resource
	})
}
