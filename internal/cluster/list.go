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
)

const (
	pageSize = 500
	// listStarts bounds how often a list starts over, for one that is slower than the server forgets.
	listStarts = 4
)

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
	// First marks the start of the list, which voids any pages before it.
	First bool `json:"-"`
}

// List visits pages until there are no more or visit returns false. If the
// server forgets its place, the list starts over.
func (c *Client) List(ctx context.Context, query Query, visit func(Page) bool) error {
	for next, starts := "", 1; ; {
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
		if apierrors.IsResourceExpired(err) && next != "" && starts < listStarts {
			next, starts = "", starts+1
			continue
		} else if err != nil {
			return err
		}
		page := Page{First: next == ""}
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
		if version = page.ResourceVersion; page.First {
			clear(objects)
		}
		for _, item := range page.Items {
			object := &unstructured.Unstructured{Object: item}
			objects[object.GetUID()] = object
		}
		return true
	})
	return objects, version, err
}
