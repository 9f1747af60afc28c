package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/version"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/rest"
	"k8s.io/component-base/compatibility"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"davit.dev/davit/internal/controlplane"
)

const serviceAccountIssuer = "https://kubernetes.default.svc.cluster.local"

func apiServerFlags(spec controlplane.Spec) []string {
	flags := []string{
		"--emulated-version=" + spec.KubeVersion,
		"--etcd-servers=unix:" + etcdSocket,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", // an endpoint may not be a loopback address
		"--tls-cert-file=" + servingFile, "--tls-private-key-file=" + servingFile,
		"--client-ca-file=" + caFile, "--anonymous-auth=false", "--authorization-mode=RBAC",
		"--service-account-issuer=" + serviceAccountIssuer,
		"--service-account-key-file=" + serviceAccountFile, "--service-account-signing-key-file=" + serviceAccountFile,
		"--service-cluster-ip-range=10.96.0.0/12",
		"--allow-privileged=true",
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
	}
	if spec.Durable {
		flags = append(flags, "--encryption-provider-config="+encryptionFile)
	}
	return flags
}

// startAPIServer returns a privileged client's settings without waiting for readiness.
func startAPIServer(ctx context.Context, spec controlplane.Spec, listener net.Listener, end func(error)) (*rest.Config, error) {
	config, err := apiServerConfig(ctx, spec, listener)
	if err != nil {
		return nil, err
	}
	generic := config.KubeAPIs.ControlPlane.Generic
	for _, each := range []*genericapiserver.Config{generic, &config.ApiExtensions.GenericConfig.Config, &config.Aggregator.GenericConfig.Config} {
		each.EffectiveVersion = reportedVersion{each.EffectiveVersion}
	}
	refusePodTraffic(config)
	if !spec.Durable {
		generic.DisabledPostStartHooks.Insert(defaultPolicyHooks()...)
		if err := skipUnreachableWebhooks(config); err != nil {
			return nil, err
		}
	}
	completed, err := config.Complete()
	if err != nil {
		return nil, err
	}
	server, err := app.CreateServerChain(completed)
	if err != nil {
		return nil, err
	}
	if !spec.Durable {
		if err := hideAggregatedAPIs(server); err != nil {
			return nil, err
		}
	}
	prepared, err := server.PrepareRun()
	if err != nil {
		return nil, err
	}
	go func() { end(fmt.Errorf("kube-apiserver ended: %w", prepared.Run(ctx))) }()
	return rest.CopyConfig(generic.LoopbackClientConfig), nil
}

func apiServerConfig(ctx context.Context, spec controlplane.Spec, listener net.Listener) (*app.Config, error) {
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	settings := options.NewServerRunOptions()
	flags := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	for _, set := range settings.Flags().FlagSets {
		flags.AddFlagSet(set)
	}
	if err := flags.Parse(apiServerFlags(spec)); err != nil {
		return nil, err
	}
	settings.SecureServing.Listener = listener
	settings.SecureServing.BindPort = listener.Addr().(*net.TCPAddr).Port
	// This fixes the process's version and feature gates, the controllers' too.
	if err := settings.GenericServerRunOptions.ComponentGlobalsRegistry.Set(); err != nil {
		return nil, err
	}
	completed, err := settings.Complete(ctx)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(completed.Validate()...); err != nil {
		return nil, err
	}
	return app.NewConfig(completed)
}

// reportedVersion answers /version with the release that the server behaves
// as. Linked as a library, it would call itself v0.0.0-master.
type reportedVersion struct{ compatibility.EffectiveVersion }

func (v reportedVersion) Info() *version.Info {
	info := v.EffectiveVersion.Info()
	info.Minor = info.EmulationMinor
	info.GitVersion, info.GitCommit = gitVersion(info.Major+"."+info.Minor), ""
	return info
}

func gitVersion(release string) string {
	if strings.HasPrefix(controlplane.LinkedVersion, release+".") {
		return "v" + controlplane.LinkedVersion
	}
	return "v" + release + ".0+emulated.by." + controlplane.LinkedVersion
}
