package cli

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/serve"
)

func init() { register(newServeCommand) }

func newServeCommand() *cobra.Command {
	var (
		options             serve.Options
		target              cluster.Target
		logFormat, logLevel string
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the controllers that keep davit's records in sync",
		Long: `Serve installs davit's kinds and the namespace davit-system, then keeps XOS and
provisioning records in sync until it is stopped. Of several servers on one
cluster, one leads and the others stand by.`,
		Example: `  davit serve --context staging`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Logger, err = newServeLogger(cmd.ErrOrStderr(), logFormat, logLevel); err != nil {
				return err
			}
			klog.SetSlogLogger(options.Logger)
			client, err := cluster.Connect(cmd.Context(), target)
			if err != nil {
				return err
			}
			return serve.Run(cmd.Context(), client.Config, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&target.Kubeconfig, "kubeconfig", "", "kubeconfig file to use, instead of $KUBECONFIG or ~/.kube/config")
	flags.StringVar(&target.Context, "context", "", "kubeconfig context to use")
	flags.BoolVar(&options.AllowLocalHost, "allow-local-host", false, "let provisioning records act on this machine")
	flags.StringVar(&options.HealthAddress, "health-address", "", "serve /healthz and /readyz on this HOST:PORT")
	flags.StringVar(&options.MetricsAddress, "metrics-address", "", "serve Prometheus' /metrics on this HOST:PORT")
	flags.StringVar(&logFormat, "log-format", "json", "json or text")
	flags.StringVar(&logLevel, "log-level", "info", "debug, info, warn or error")
	return cmd
}

func newServeLogger(w io.Writer, format, levelName string) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(levelName)); err != nil {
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
