package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/controlplane"
	"davit.dev/davit/internal/diag"
)

func newSandboxCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sandbox up|env|down",
		Short: "Keep a throwaway control plane for kubectl, Helm or a controller's tests",
		Long: `A sandbox is a real Kubernetes control plane, built into davit, with one
simulated node. Pods are reported as running, but no container runs. It listens
on loopback only, needs no root, and never touches your kubeconfig.`,
		Example: `  eval "$(davit sandbox up)"
  kubectl get nodes
  davit sandbox down`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say up, env or down; see 'davit sandbox --help'")
		},
	}
	name := cmd.PersistentFlags().String("name", "default", "which sandbox, where several run side by side")
	cmd.AddCommand(newSandboxUpCommand(name), newSandboxEnvCommand(name), newSandboxDownCommand(name))
	return cmd
}

func newSandboxUpCommand(name *string) *cobra.Command {
	var options controlplane.Options
	var bare bool
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a sandbox, and print the shell command that selects it",
		Example: `  eval "$(davit sandbox up)"
  davit sandbox up --name old --kube-version 1.34`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.OwnKinds = !bare
			kubeconfig, err := controlplane.Up(cmd.Context(), *name, options)
			state := "up"
			// One that is running may not be what these flags ask for.
			if errors.Is(err, controlplane.ErrRunning) && options.KubeVersion == "" && !bare {
				state = "already up"
				kubeconfig, err = controlplane.Find(cmd.Context(), *name)
			}
			if errors.Is(err, controlplane.ErrRunning) {
				return fmt.Errorf("%w: choose another --name, or stop it with '%s'", err, sandboxCommand("down", *name))
			}
			if err != nil {
				return err
			}
			cmd.PrintErrf("Sandbox %q is %s. Its node is simulated: no container runs. Stop it with '%s'.\n", *name, state, sandboxCommand("down", *name))
			return printExport(cmd, kubeconfig)
		},
	}
	cmd.Flags().StringVar(&options.KubeVersion, "kube-version", "", "Kubernetes release to behave as: "+strings.Join(controlplane.Versions(), ", ")+" (default: the last)")
	cmd.Flags().BoolVar(&bare, "bare", false, "leave out davit's own kinds and their controllers")
	_ = cmd.RegisterFlagCompletionFunc("kube-version", cobra.FixedCompletions(controlplane.Versions(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func newSandboxEnvCommand(name *string) *cobra.Command {
	var path bool
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Print the shell command that selects a running sandbox",
		Example: `  eval "$(davit sandbox env)"
  kubectl --kubeconfig "$(davit sandbox env --path)" get pods`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			kubeconfig, err := controlplane.Find(cmd.Context(), *name)
			if errors.Is(err, controlplane.ErrNotRunning) {
				return fmt.Errorf("%w: start it with '%s'", err, sandboxCommand("up", *name))
			}
			if err != nil {
				return err
			}
			if path {
				_, err := fmt.Fprintln(cmd.OutOrStdout(), kubeconfig)
				return err
			}
			return printExport(cmd, kubeconfig)
		},
	}
	cmd.Flags().BoolVar(&path, "path", false, "print only the path of its kubeconfig")
	return cmd
}

func newSandboxDownCommand(name *string) *cobra.Command {
	return &cobra.Command{
		Use:     "down",
		Short:   "Stop a sandbox, and remove everything in it",
		Example: "  davit sandbox down\n  davit sandbox down --name old",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch err := controlplane.Down(cmd.Context(), *name); {
			case errors.Is(err, controlplane.ErrNotRunning):
				cmd.PrintErrf("Sandbox %q is not running.\n", *name)
			case err != nil:
				return err
			default:
				cmd.PrintErrf("Sandbox %q is removed.\n", *name)
			}
			return nil
		},
	}
}

func sandboxCommand(verb, name string) string {
	if name == "default" {
		return "davit sandbox " + verb
	}
	return "davit sandbox " + verb + " --name " + name
}

func printExport(cmd *cobra.Command, kubeconfig string) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "export KUBECONFIG=%s\n", diag.ShellQuote(kubeconfig))
	return err
}
