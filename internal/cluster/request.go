package cluster

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

// FieldManager is the name under which davit owns fields.
const FieldManager = "davit"

// Address is where one object lives.
type Address struct {
	Resource
	Namespace, Name string
}

// Write adjusts a request that changes an object.
type Write struct {
	DryRun bool
	// Force takes fields from other managers.
	Force bool
	// Warn receives the server's warnings.
	Warn func(string)
}

func (c *Client) request(verb string, resource Resource, namespace string) *rest.Request {
	return c.Typed.Discovery().RESTClient().Verb(verb).Timeout(0).SetHeader("Accept", "application/json").
		AbsPath(versionPath(resource.GroupVersion())).
		NamespaceIfScoped(namespace, resource.Namespaced && namespace != "").Resource(resource.Resource)
}

func send(ctx context.Context, request *rest.Request, warn func(string)) (body []byte, err error) {
	err = Retry(ctx, func() error {
		result := request.Do(ctx)
		if warn != nil {
			for _, warning := range result.Warnings() {
				warn(warning.Text)
			}
		}
		body, _ = result.Raw()
		return result.Error()
	})
	return body, err
}

func decode(body []byte, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, utiljson.Unmarshal(body, &object.Object)
}

// Get returns the object, or nil if there is none.
func (c *Client) Get(ctx context.Context, at Address) (*unstructured.Unstructured, error) {
	object, err := decode(send(ctx, c.request(http.MethodGet, at.Resource, at.Namespace).Name(at.Name), nil))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// Apply is a server-side apply, which refuses unknown fields.
func (c *Client) Apply(ctx context.Context, at Address, content map[string]any, write Write) (*unstructured.Unstructured, error) {
	// For an apply, field validation only parses the body again to look for repeated keys, and a map has none.
	request := c.patch(at, types.ApplyYAMLPatchType).Param("fieldValidation", metav1.FieldValidationIgnore)
	if write.Force {
		request.Param("force", "true")
	}
	return write.send(ctx, request, content)
}

// Merge sends a JSON merge patch.
func (c *Client) Merge(ctx context.Context, at Address, patch map[string]any) (*unstructured.Unstructured, error) {
	return Write{}.send(ctx, strict(c.patch(at, types.MergePatchType)), patch)
}

// TryCreate is the dry run of a plain create.
func (c *Client) TryCreate(ctx context.Context, at Address, content map[string]any) (*unstructured.Unstructured, error) {
	request := c.request(http.MethodPost, at.Resource, at.Namespace).SetHeader("Content-Type", "application/json")
	return Write{DryRun: true}.send(ctx, strict(request), content)
}

// TryUpdate is the dry run of a plain update.
func (c *Client) TryUpdate(ctx context.Context, at Address, content map[string]any) (*unstructured.Unstructured, error) {
	request := c.request(http.MethodPut, at.Resource, at.Namespace).Name(at.Name).SetHeader("Content-Type", "application/json")
	return Write{DryRun: true}.send(ctx, strict(request), content)
}

func strict(request *rest.Request) *rest.Request {
	return request.Param("fieldValidation", metav1.FieldValidationStrict)
}

func (c *Client) patch(at Address, kind types.PatchType) *rest.Request {
	return c.request(http.MethodPatch, at.Resource, at.Namespace).Name(at.Name).SetHeader("Content-Type", string(kind))
}

func (w Write) send(ctx context.Context, request *rest.Request, content map[string]any) (*unstructured.Unstructured, error) {
	body, err := encode(content)
	if err != nil {
		return nil, err
	}
	request.Param("fieldManager", FieldManager).Body(body)
	if w.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	return decode(send(ctx, request, w.Warn))
}

// Delete removes the object if it still meets the preconditions. It reports
// whether the object is gone, or lingers for its finalizers or grace period.
func (c *Client) Delete(ctx context.Context, at Address, only metav1.Preconditions) (gone bool, err error) {
	background := metav1.DeletePropagationBackground
	options, err := json.Marshal(metav1.DeleteOptions{Preconditions: &only, PropagationPolicy: &background})
	if err != nil {
		return false, err
	}
	request := c.request(http.MethodDelete, at.Resource, at.Namespace).Name(at.Name).SetHeader("Content-Type", "application/json").Body(options)
	left, err := decode(send(ctx, request, nil))
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	return err == nil && left.GetDeletionTimestamp() == nil, err
}

// IsTooLarge reports whether an object was past the server's limit, or etcd's. A dry run meets only the first.
func IsTooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsInternalError(err) &&
		(strings.Contains(err.Error(), "etcdserver: request is too large") || strings.Contains(err.Error(), "trying to send message larger than max"))
}
