// Package cluster is davit's client of a Kubernetes API server.
package cluster

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl does
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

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

	metadata metadata.Interface
	kinds    *kindCache
	// clockLead is how far the server's clock is ahead of ours.
	clockLead time.Duration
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
		searched := strings.Join(rules.GetLoadingPrecedence(), " or ")
		return nil, fmt.Errorf("no cluster is configured in %s: set KUBECONFIG, or pass --kubeconfig or --context", searched)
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
	if err := client.greet(ctx); err != nil {
		return nil, err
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
	other.Context, other.Namespace, other.Version = c.Context, c.Namespace, c.Version
	other.kinds, other.clockLead = c.kinds, c.clockLead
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
	brief, err := metadata.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &Client{Config: config, HTTP: httpClient, Typed: typed, Dynamic: untyped, Namespace: "default", metadata: brief, kinds: newKindCache()}, nil
}
