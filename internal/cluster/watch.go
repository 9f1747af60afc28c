package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// ListWatch reads what a query selects in the cheapest form: a built-in kind typed, and metadata as
// PartialObjectMetadata, both by protobuf, and any other kind unstructured. It does not wait out an outage.
type ListWatch struct {
	Client *Client
	Query
}

// List returns one page.
func (lw ListWatch) List(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	options.LabelSelector, options.FieldSelector = lw.Labels, lw.Fields
	switch {
	case lw.MetadataOnly:
		return lw.Client.metadata.Resource(lw.GroupVersionResource).Namespace(lw.Namespace).List(ctx, options)
	case scheme.Scheme.Recognizes(lw.GVK()):
		return lw.typed(options).Do(ctx).Get()
	}
	return lw.Client.Dynamic.Resource(lw.GroupVersionResource).Namespace(lw.Namespace).List(ctx, options)
}

// Watch follows the changes after a version.
func (lw ListWatch) Watch(ctx context.Context, version string) (watch.Interface, error) {
	options := metav1.ListOptions{LabelSelector: lw.Labels, FieldSelector: lw.Fields, Watch: true, ResourceVersion: version, AllowWatchBookmarks: true}
	switch {
	case lw.MetadataOnly:
		return lw.Client.metadata.Resource(lw.GroupVersionResource).Namespace(lw.Namespace).Watch(ctx, options)
	case scheme.Scheme.Recognizes(lw.GVK()):
		return lw.typed(options).Watch(ctx)
	}
	return lw.Client.Dynamic.Resource(lw.GroupVersionResource).Namespace(lw.Namespace).Watch(ctx, options)
}

// typed borrows the core group's client, which decodes every built-in kind.
func (lw ListWatch) typed(options metav1.ListOptions) *rest.Request {
	return lw.Client.Typed.CoreV1().RESTClient().Get().UseProtobufAsDefault().AbsPath(versionPath(lw.GroupVersion())).
		NamespaceIfScoped(lw.Namespace, lw.Namespace != "").Resource(lw.GroupVersionResource.Resource).VersionedParams(&options, scheme.ParameterCodec)
}
