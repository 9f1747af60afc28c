package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
)

// Resource says where a kind is served.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	// HasStatus reports a status subresource.
	HasStatus bool
}

// GVK is the kind at the resource's version.
func (r Resource) GVK() schema.GroupVersionKind { return r.GroupVersion().WithKind(r.Kind) }

// kindCache asks for one group version at a time, so that an aggregated API
// which is down troubles only the objects that belong to it.
type kindCache struct {
	known    sync.Map // schema.GroupVersionKind to Resource
	fetching singleflight.Group
}

func newKindCache() *kindCache {
	cache := &kindCache{}
	for _, resource := range Standard() {
		cache.known.Store(resource.GVK(), resource)
	}
	return cache
}

// Resource finds a kind. If the cluster does not serve it, the error satisfies
// meta.IsNoMatchError, and a later call asks the cluster again.
func (c *Client) Resource(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	if _, ok := c.kinds.known.Load(kind); !ok {
		_, err, _ := c.kinds.fetching.Do(kind.GroupVersion().String(), func() (any, error) {
			return nil, c.discover(ctx, kind.GroupVersion())
		})
		if err != nil && !apierrors.IsNotFound(err) {
			return Resource{}, fmt.Errorf("discover %s: %w", kind.GroupVersion(), err)
		}
	}
	if resource, ok := c.kinds.known.Load(kind); ok {
		return resource.(Resource), nil
	}
	return Resource{}, &meta.NoKindMatchError{GroupKind: kind.GroupKind(), SearchedVersions: []string{kind.Version}}
}

// Resources finds many kinds at once, and leaves out those that the cluster does not serve.
func (c *Client) Resources(ctx context.Context, kinds []schema.GroupVersionKind) (map[schema.GroupVersionKind]Resource, error) {
	var (
		mutex  sync.Mutex
		asking errgroup.Group
	)
	asking.SetLimit(32)
	served := map[schema.GroupVersionKind]Resource{}
	for kind := range sets.New(kinds...) {
		asking.Go(func() error {
			resource, err := c.Resource(ctx, kind)
			if meta.IsNoMatchError(err) || apierrors.IsBadRequest(err) {
				return nil
			}
			mutex.Lock()
			defer mutex.Unlock()
			served[kind] = resource
			return err
		})
	}
	return served, asking.Wait()
}

// Discover asks about many kinds in one round trip, ahead of calls for one at a time. Those calls report any error.
func (c *Client) Discover(ctx context.Context, kinds []schema.GroupVersionKind) {
	_, _ = c.Resources(ctx, kinds)
}

// AnyVersion is Resource for a kind whose version may no longer be served.
func (c *Client) AnyVersion(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	resource, missing := c.Resource(ctx, kind)
	if !meta.IsNoMatchError(missing) || kind.Group == "" {
		return resource, missing
	}
	var group metav1.APIGroup
	if err := c.describe(ctx, path.Join("/apis", kind.Group), &group); err != nil && !apierrors.IsNotFound(err) {
		return Resource{}, fmt.Errorf("discover %s: %w", kind.Group, err)
	}
	for _, served := range group.Versions {
		if resource, err := c.Resource(ctx, kind.GroupKind().WithVersion(served.Version)); !meta.IsNoMatchError(err) {
			return resource, err
		}
	}
	return Resource{}, missing
}

// describe does not wait out a 503, which here means an aggregated API that is down.
func (c *Client) describe(ctx context.Context, path string, into any) error {
	var result rest.Result
	err := Retry(ctx, func() error {
		result = c.Typed.Discovery().RESTClient().Get().AbsPath(path).Do(ctx)
		if apierrors.IsServiceUnavailable(result.Error()) {
			return nil
		}
		return result.Error()
	})
	if err != nil {
		return err
	}
	body, err := result.Raw()
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

func (c *Client) discover(ctx context.Context, version schema.GroupVersion) error {
	var list metav1.APIResourceList
	if err := c.describe(ctx, versionPath(version), &list); err != nil {
		return err
	}
	for _, served := range list.APIResources {
		if strings.Contains(served.Name, "/") {
			continue
		}
		c.kinds.known.Store(version.WithKind(served.Kind), Resource{
			GroupVersionResource: version.WithResource(served.Name),
			Kind:                 served.Kind,
			Namespaced:           served.Namespaced,
			HasStatus:            slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == served.Name+"/status" }),
		})
	}
	return nil
}

func versionPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("/api", version.Version)
	}
	return path.Join("/apis", version.Group, version.Version)
}
