package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/controlplane"
	"davit.dev/davit/internal/serve"
)

func newServeCommand() *cobra.Command {
	var (
		options                       serve.Options
		target                        cluster.Target
		stateDir, logFormat, logLevel string
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the controllers that keep davit's records in sync",
		Long: `Serve installs davit's kinds and the namespace davit-system, then keeps XOS and
provisioning records in sync until it is stopped. Of several servers on one
cluster, one leads and the others stand by.`,
		Example: `  davit serve --state ./state      # then: export KUBECONFIG=./state/kubeconfig
  davit serve --context staging --kafka-brokers kafka-0:9092,kafka-1:9092`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Logger, err = newServeLogger(cmd.ErrOrStderr(), logFormat, logLevel); err != nil {
				return err
			}
			klog.SetSlogLogger(options.Logger)
			if err := options.Kafka.Validate(); err != nil {
				return fmt.Errorf("the --kafka options: %w", err)
			}
			if cmd.Flags().Changed("state") {
				return serveBuiltIn(cmd.Context(), stateDir, options)
			}
			return serveCluster(cmd.Context(), target, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&target.Kubeconfig, "kubeconfig", "", "kubeconfig file to use, instead of $KUBECONFIG or ~/.kube/config")
	flags.StringVar(&target.Context, "context", "", "kubeconfig context to use")
	flags.StringVar(&stateDir, "state", "", "run on a built-in control plane that keeps its data in this directory, and writes DIR/kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("state", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("state", "context")
	kafka := &options.Kafka
	flags.StringSliceVar(&kafka.Brokers, "kafka-brokers", nil, "Kafka brokers as HOST:PORT,...; without them events go to the log")
	flags.BoolVar(&kafka.TLS, "kafka-tls", false, "use TLS; implied by the three PEM files")
	flags.StringVar(&kafka.CAFile, "kafka-ca-file", "", "PEM file of the brokers' authorities, instead of the system's")
	flags.StringVar(&kafka.CertFile, "kafka-cert-file", "", "PEM file of a client certificate")
	flags.StringVar(&kafka.KeyFile, "kafka-key-file", "", "PEM file of that certificate's key")
	flags.StringVar(&kafka.User, "kafka-sasl-user", "", "SASL user")
	flags.StringVar(&kafka.PasswordFile, "kafka-sasl-password-file", "", "file that holds the SASL password")
	flags.StringVar(&kafka.Mechanism, "kafka-sasl-mechanism", "", "plain, scram-sha-256 or scram-sha-512 (the default)")
	flags.BoolVar(&options.AllowLocalHost, "allow-local-host", false, "let provisioning records act on this machine")
	flags.StringVar(&options.HealthAddress, "health-address", "", "serve /healthz and /readyz on this HOST:PORT")
	flags.StringVar(&options.MetricsAddress, "metrics-address", "", "serve Prometheus' /metrics on this HOST:PORT")
	flags.StringVar(&logFormat, "log-format", "json", "json or text")
	flags.StringVar(&logLevel, "log-level", "info", "debug, info, warn or error")
	return cmd
}

func serveCluster(ctx context.Context, target cluster.Target, options serve.Options) error {
	client, err := cluster.Connect(ctx, target)
	if err != nil {
		return err
	}
	options.Installed = func() { options.Logger.Info("serving", "server", client.Config.Host, "kubeconfig", target.Kubeconfig) }
	return serve.Run(ctx, client.Config, options)
}

func serveBuiltIn(ctx context.Context, stateDir string, options serve.Options) error {
	if stateDir == "" {
		return errors.New("--state needs a directory")
	}
	plane, err := controlplane.Start(ctx, controlplane.Options{StateDir: stateDir})
	if ctx.Err() != nil && err != nil {
		return nil
	} else if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-plane.Done()
		cancel()
	}()
	options.BuiltIn = true
	err = serveCluster(ctx, cluster.Target{Kubeconfig: plane.Kubeconfig}, options)
	return errors.Join(err, plane.Stop())
}

func newServeLogger(w io.Writer, format, levelName string) (*slog.Logger, error) {
	// Only these four: further down, Kubernetes' client logs the bodies of requests, Secrets and all.
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
	level, known := levels[strings.ToLower(levelName)]
	if !known {
		return nil, fmt.Errorf("--log-level is debug, info, warn or error, not %q", levelName)
	}
	switch format {
	case "json":
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level})), nil
	case "text":
		return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level})), nil
	}
	return nil, fmt.Errorf("--log-format is json or text, not %q", format)
}
