package cluster

import (
	"context"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
)

const pageSize = 500

// Query selects objects of one resource. An empty Namespace means all.
type Query struct {
	Resource
	Namespace      string
	Labels, Fields string
	MetadataOnly   bool
}

// Page is one part of a list.
type Page struct {
	metav1.ListMeta `json:"metadata"`
	Items           []map[string]any `json:"items"`
}

// List visits pages until there are no more or visit returns false. If the
// server forgets its place, the list starts over and objects are seen again.
func (c *Client) List(ctx context.Context, query Query, visit func(Page) bool) error {
	for next := ""; ; {
		request := c.request(http.MethodGet, query.Resource, query.Namespace).Param("limit", strconv.Itoa(pageSize))
		for name, value := range map[string]string{"continue": next, "labelSelector": query.Labels, "fieldSelector": query.Fields} {
			if value != "" {
				request.Param(name, value)
			}
		}
		if query.MetadataOnly {
			request.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1", "application/json")
		}
		body, err := send(ctx, request, nil)
		if apierrors.IsResourceExpired(err) && next != "" {
			next = ""
			continue
		} else if err != nil {
			return err
		}
		var page Page
		if err := utiljson.Unmarshal(body, &page); err != nil {
			return err
		}
		for _, item := range page.Items {
			item["apiVersion"], item["kind"] = query.GroupVersion().String(), query.Kind
		}
		if next = page.Continue; !visit(page) || next == "" {
			return nil
		}
	}
}

// ListAll returns every object that the query selects, and the version to watch from.
func (c *Client) ListAll(ctx context.Context, query Query) (objects map[types.UID]*unstructured.Unstructured, version string, err error) {
	objects = map[types.UID]*unstructured.Unstructured{}
	err = c.List(ctx, query, func(page Page) bool {
		version = page.ResourceVersion
		for _, item := range page.Items {
			object := &unstructured.Unstructured{Object: item}
			objects[object.GetUID()] = object
		}
		return true
	})
	return objects, version, err
}

// AwaitGone watches until none of the objects is left, and calls gone for each as it goes.
func (c *Client) AwaitGone(ctx context.Context, query Query, objects []types.UID, gone func(types.UID)) error {
	query.MetadataOnly = true
	uids := sets.New(objects...)
	forget := func(uid types.UID) {
		if uids.Has(uid) {
			delete(uids, uid)
			gone(uid)
		}
	}
	for len(uids) > 0 {
		present, version, err := c.ListAll(ctx, query)
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		for uid := range uids {
			if present[uid] == nil {
				forget(uid)
			}
		}
		if len(uids) == 0 {
			break
		}
		var changes watch.Interface
		err = Retry(ctx, func() (err error) {
			options := metav1.ListOptions{ResourceVersion: version, FieldSelector: query.Fields}
			changes, err = c.Dynamic.Resource(query.GroupVersionResource).Namespace(query.Namespace).Watch(ctx, options)
			return err
		})
		if err != nil {
			return err
		}
		for change := range changes.ResultChan() {
			if object, ok := change.Object.(metav1.Object); ok && change.Type == watch.Deleted {
				forget(object.GetUID())
			}
			if len(uids) == 0 || change.Type == watch.Error {
				break
			}
		}
		changes.Stop()
	}
	return nil
}
