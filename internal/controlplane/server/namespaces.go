package server

import (
	"context"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher"
	"k8s.io/kubernetes/pkg/controller/clusterroleaggregation"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
	"k8s.io/kubernetes/pkg/controller/namespace"
	"k8s.io/kubernetes/pkg/controller/resourcequota"
	accounts "k8s.io/kubernetes/pkg/controller/serviceaccount"
	quota "k8s.io/kubernetes/pkg/quota/v1/install"
	"k8s.io/kubernetes/pkg/serviceaccount"
)

// addAccounts gives each namespace its default account and the server's
// certificate, fills token Secrets, and aggregates ClusterRoles.
func addAccounts(ctx context.Context, m *manager) error {
	core, logger := m.informers.Core().V1(), klog.FromContext(ctx)
	ca, err := os.ReadFile(caFile)
	if err != nil {
		return err
	}
	key, err := keyutil.PrivateKeyFromFile(serviceAccountFile)
	if err != nil {
		return err
	}
	signer, err := serviceaccount.JWTTokenGenerator(serviceaccount.LegacyIssuer, key)
	if err != nil {
		return err
	}
	tokens, err := accounts.NewTokensController(logger, core.ServiceAccounts(), core.Secrets(), m.client, accounts.TokensControllerOptions{TokenGenerator: signer, RootCA: ca})
	if err != nil {
		return err
	}
	defaults, err := accounts.NewServiceAccountsController(logger, core.ServiceAccounts(), core.Namespaces(), m.client, accounts.DefaultServiceAccountsControllerOptions())
	if err != nil {
		return err
	}
	publisher, err := rootcacertpublisher.NewPublisher(core.ConfigMaps(), core.Namespaces(), m.client, ca)
	if err != nil {
		return err
	}
	m.add(tokens.Run)
	m.add(defaults.Run)
	m.add(publisher.Run)
	m.add(clusterroleaggregation.NewClusterRoleAggregation(m.informers.Rbac().V1().ClusterRoles(), m.client.RbacV1()).Run)
	return nil
}

func addQuota(ctx context.Context, m *manager) error {
	configuration, err := quota.NewQuotaConfigurationForControllers(generic.ListerFuncForResourceFunc(m.informers.ForResource), m.informers)
	if err != nil {
		return err
	}
	discover := m.client.Discovery().ServerPreferredNamespacedResources
	quotas, err := resourcequota.NewController(ctx, &resourcequota.ControllerOptions{
		QuotaClient:               m.client.CoreV1(),
		ResourceQuotaInformer:     m.informers.Core().V1().ResourceQuotas(),
		ResyncPeriod:              controller.StaticResyncPeriodFunc(5 * time.Minute),
		ReplenishmentResyncPeriod: controller.NoResyncPeriodFunc,
		InformerFactory:           m.anyKind,
		InformersStarted:          m.started,
		DiscoveryFunc:             discover,
		IgnoredResourcesFunc:      configuration.IgnoredResources,
		Registry:                  generic.NewRegistry(configuration.Evaluators()),
		UpdateFilter:              quota.DefaultUpdateFilter(),
	})
	if err != nil {
		return err
	}
	m.add(quotas.Run)
	m.loops = append(m.loops, func(ctx context.Context) { quotas.Sync(ctx, discover, 30*time.Second) })
	return nil
}

// addCollectors deletes what is in a deleted namespace, or has lost its owner.
func addCollectors(ctx context.Context, m *manager) error {
	const noticeNewKinds = 5 * time.Second
	collector, err := garbagecollector.NewGarbageCollector(ctx, m.client, m.metadata, m.mapper, garbagecollector.DefaultIgnoredResources(), m.anyKind, m.started)
	if err != nil {
		return err
	}
	m.loops = append(m.loops,
		func(ctx context.Context) { collector.Run(ctx, 4*workers, 30*time.Second) },
		func(ctx context.Context) { collector.Sync(ctx, m.client.Discovery(), noticeNewKinds) })
	m.add(namespace.NewNamespaceController(ctx, m.client, m.metadata, m.client.Discovery().ServerPreferredNamespacedResources,
		m.informers.Core().V1().Namespaces(), 5*time.Minute, corev1.FinalizerKubernetes).Run)
	return nil
}
