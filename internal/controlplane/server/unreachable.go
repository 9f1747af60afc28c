package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/server/egressselector"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	aggregator "k8s.io/kube-aggregator/pkg/apiserver"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
)

// refusePodTraffic keeps the server from dialling the addresses of nodes, pods
// and Services: here they are made up, and on the user's network they may be real.
func refusePodTraffic(config *app.Config) {
	refuse := func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("no container runs on davit's built-in control plane")
	}
	proxy := config.KubeAPIs.ControlPlane.ProxyTransport
	proxy.DialContext, proxy.Proxy = refuse, nil
	config.KubeAPIs.KubeletClientConfig.Lookup = func(egressselector.NetworkContext) (utilnet.DialFunc, error) { return refuse, nil }
}

// skipUnreachableWebhooks leaves only webhooks on this machine in force. It
// edits the server's own cached view, so what is stored stays as it was written.
func skipUnreachableWebhooks(config *app.Config) error {
	config.ApiExtensions.ExtraConfig.ServiceResolver = webhook.NewDefaultServiceResolver()
	config.ApiExtensions.ExtraConfig.AuthResolverWrapper = func(webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
		return conversionClients{}
	}
	informers := config.KubeAPIs.ControlPlane.VersionedInformers.Admissionregistration().V1()
	return errors.Join(
		informers.ValidatingWebhookConfigurations().Informer().SetTransform(dropUnreachable),
		informers.MutatingWebhookConfigurations().Informer().SetTransform(dropUnreachable))
}

func dropUnreachable(object any) (any, error) {
	switch object := object.(type) {
	case *admissionv1.ValidatingWebhookConfiguration:
		object.Webhooks = slices.DeleteFunc(object.Webhooks, func(hook admissionv1.ValidatingWebhook) bool { return !reachable(hook.ClientConfig) })
	case *admissionv1.MutatingWebhookConfiguration:
		object.Webhooks = slices.DeleteFunc(object.Webhooks, func(hook admissionv1.MutatingWebhook) bool { return !reachable(hook.ClientConfig) })
	}
	return object, nil
}

func reachable(client admissionv1.WebhookClientConfig) bool {
	if client.URL == nil {
		return false
	}
	address, err := url.Parse(*client.URL)
	return err == nil && isLoopback(address.Hostname())
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// conversionClients stands in for conversion webhooks that are not on this machine.
type conversionClients struct{}

func (c conversionClients) ClientConfigFor(hostPort string) (*rest.Config, error) {
	if host, _, err := net.SplitHostPort(hostPort); err == nil && isLoopback(host) {
		return &rest.Config{}, nil
	}
	return c.ClientConfigForService("", "", 0)
}

func (conversionClients) ClientConfigForService(string, string, int) (*rest.Config, error) {
	return &rest.Config{WrapTransport: func(http.RoundTripper) http.RoundTripper { return relabeller{} }}, nil
}

// relabeller answers a ConversionReview as the strategy None would: it changes only apiVersion.
type relabeller struct{}

func (relabeller) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	var review apiextensionsv1.ConversionReview // v1beta1 has the same fields
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
		return nil, err
	}
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			return nil, err
		}
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: object})
	}
	review.Request = nil
	body, err := json.Marshal(review)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}},
		Body: io.NopCloser(bytes.NewReader(body)), Request: request,
	}, nil
}

// hideAggregatedAPIs shows every APIService to the server as a local one, which
// is Available and adds nothing to discovery. One that cannot be reached would
// fail discovery for all clients, and so block the deletion of any namespace.
func hideAggregatedAPIs(server *aggregator.APIAggregator) error {
	return server.APIRegistrationInformers.Apiregistration().V1().APIServices().Informer().SetTransform(func(object any) (any, error) {
		if service, ok := object.(*apiregistrationv1.APIService); ok {
			service.Spec.Service, service.Spec.CABundle, service.Spec.InsecureSkipTLSVerify = nil, nil, false
		}
		return object, nil
	})
}
