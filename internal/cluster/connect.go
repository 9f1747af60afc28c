// Package cluster is davit's client of a Kubernetes API server.
package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl does
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const contactTimeout = 10 * time.Second

// Target chooses a cluster as kubectl's flags of the same names do.
type Target struct {
	Kubeconfig, Context, Namespace, As string
	AsGroups                           []string
}

// Client talks to one cluster as one user. It is safe for concurrent use.
type Client struct {
	Config  *rest.Config
	HTTP    *http.Client
	Typed   kubernetes.Interface
	Dynamic dynamic.Interface
	// Context is the kubeconfig context, or empty where there is none.
	Context string
	// Namespace is for objects that name none.
	Namespace string
	Version   version.Info

	kinds *kindCache
}

// Connect reads the kubeconfig and makes first contact with the cluster.
func Connect(ctx context.Context, target Target) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = target.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: target.Context}
	overrides.Context.Namespace = target.Namespace
	overrides.AuthInfo.Impersonate, overrides.AuthInfo.ImpersonateGroups = target.As, target.AsGroups
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig or --context")
	} else if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	client, err := ForConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if client.Namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	client.Context = target.Context
	if raw, err := loader.RawConfig(); err == nil && client.Context == "" {
		client.Context = raw.CurrentContext
	}
	return client, nil
}

// ForConfig makes first contact with the cluster that config describes.
func ForConfig(ctx context.Context, config *rest.Config) (*Client, error) {
	client, err := newClient(config)
	if err != nil {
		return nil, err
	}
	// The clock starts with the connection, since a credential plugin may first wait for a person to log in.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) {
		time.AfterFunc(contactTimeout, func() { cancel(fmt.Errorf("no answer in %s", contactTimeout)) })
	}})
	body, err := client.Typed.Discovery().RESTClient().Get().AbsPath("/version").MaxRetries(0).Do(ctx).Raw()
	if apierrors.IsUnauthorized(err) {
		return nil, fmt.Errorf("the cluster at %s refused your credentials; log in again", config.Host)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w", config.Host, cmp.Or(context.Cause(ctx), err))
	}
	if err := json.Unmarshal(body, &client.Version); err != nil {
		return nil, fmt.Errorf("%s is not a Kubernetes API server: %w", config.Host, err)
	}
	return client, nil
}

// Impersonate returns a client that acts as user, and shares c's knowledge of kinds.
func (c *Client) Impersonate(user string) (*Client, error) {
	config := rest.CopyConfig(c.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user}
	other, err := newClient(config)
	if err != nil {
		return nil, err
	}
	other.Context, other.Namespace, other.Version, other.kinds = c.Context, c.Namespace, c.Version, c.kinds
	return other, nil
}

func newClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	// Callers bound their own concurrency, and the server's fairness does the rest.
	config.QPS = -1
	config.UserAgent = "davit"
	if config.WarningHandler == nil && config.WarningHandlerWithContext == nil {
		config.WarningHandler = rest.NoWarnings{}
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	typed, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &Client{Config: config, HTTP: httpClient, Typed: typed, Dynamic: untyped, Namespace: "default", kinds: &kindCache{}}, nil
}
