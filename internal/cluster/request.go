package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// FieldManager is the name under which davit owns fields.
const FieldManager = "davit"

// outageLimit is how long a request is retried: enough for an API server to restart.
const outageLimit = 90 * time.Second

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

// Retry repeats a call while the server is throttling or briefly away.
// Requests honour Retry-After themselves, but give up after ten tries.
func Retry(ctx context.Context, call func() error) error {
	deadline := time.Now().Add(outageLimit)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := call()
		if err == nil || ctx.Err() != nil || !transient(err) || time.Now().After(deadline) {
			return err
		}
		asked, _ := apierrors.SuggestsClientDelay(err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(max(pause, time.Duration(asked)*time.Second)):
		}
	}
}

func transient(err error) bool {
	if errors.As(err, new(apierrors.APIStatus)) {
		return apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsServerTimeout(err) ||
			hasCode(err, http.StatusBadGateway) || hasCode(err, http.StatusGatewayTimeout) ||
			apierrors.IsInternalError(err) && strings.Contains(err.Error(), "etcdserver: leader changed")
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError)) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) || utilnet.IsTimeout(err) ||
		strings.Contains(err.Error(), "http2: ") || strings.Contains(err.Error(), "stream error: ")
}

func hasCode(err error, code int32) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Code == code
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

// Apply is a strict server-side apply.
func (c *Client) Apply(ctx context.Context, at Address, content map[string]any, write Write) (*unstructured.Unstructured, error) {
	request := c.patch(at, types.ApplyYAMLPatchType)
	if write.Force {
		request.Param("force", "true")
	}
	return write.send(ctx, request, content)
}

// Merge sends a JSON merge patch.
func (c *Client) Merge(ctx context.Context, at Address, patch map[string]any) (*unstructured.Unstructured, error) {
	return Write{}.send(ctx, c.patch(at, types.MergePatchType), patch)
}

// TryCreate is the dry run of a plain create.
func (c *Client) TryCreate(ctx context.Context, at Address, content map[string]any) (*unstructured.Unstructured, error) {
	request := c.request(http.MethodPost, at.Resource, at.Namespace).SetHeader("Content-Type", "application/json")
	return Write{DryRun: true}.send(ctx, request, content)
}

// TryUpdate is the dry run of a plain update.
func (c *Client) TryUpdate(ctx context.Context, at Address, content map[string]any) (*unstructured.Unstructured, error) {
	request := c.request(http.MethodPut, at.Resource, at.Namespace).Name(at.Name).SetHeader("Content-Type", "application/json")
	return Write{DryRun: true}.send(ctx, request, content)
}

func (c *Client) patch(at Address, kind types.PatchType) *rest.Request {
	return c.request(http.MethodPatch, at.Resource, at.Namespace).Name(at.Name).SetHeader("Content-Type", string(kind))
}

func (w Write) send(ctx context.Context, request *rest.Request, content map[string]any) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	request.Param("fieldManager", FieldManager).Param("fieldValidation", metav1.FieldValidationStrict).Body(escapeForYAML(body))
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
