package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/release"
	"davit.dev/davit/internal/wait"
)

// deployFlags are shared by the commands that change a cluster, and by diff.
type deployFlags struct {
	target  *cluster.Target
	name    string
	output  string
	timeout time.Duration
	yes     bool
	options deploy.Options
}

func addReleaseFlags(cmd *cobra.Command, required bool) *deployFlags {
	f := &deployFlags{target: addClusterFlags(cmd)}
	cmd.Flags().StringVar(&f.name, "name", "", "name of the release")
	if required {
		_ = cmd.MarkFlagRequired("name")
	}
	return f
}

func (f *deployFlags) addOutput(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVarP(&f.output, "output", "o", "", usage)
}

func (f *deployFlags) addDeleting(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.DeleteKept, "delete-kept", false,
		"also delete Namespaces, CRDs, claims, volumes, their owners, and objects marked to be kept")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "give up after this long; 0 for never")
}

func (f *deployFlags) addChanging(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.options.Recreate, "recreate", false, "delete and create again objects that cannot be changed in place")
	flags.BoolVar(&f.options.Adopt, "adopt", false, "take over the objects of a Helm release")
	flags.BoolVar(&f.options.Force, "force", false, "take objects and fields from other releases, controllers, Argo CD and Flux")
	flags.StringArrayVar(&f.options.Wait.RuleFiles, "rules", nil, "file of readiness and operator rules (repeatable)")
}

func (f *deployFlags) addWaiting(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.NoWait, "no-wait", false, "end once everything is written")
	cmd.Flags().DurationVar(&f.options.Wait.Grace, "grace", wait.DefaultGrace, "how long a fault that rarely heals, such as a crash loop, may last")
}

func (f *deployFlags) addRunning(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "delete without asking")
	f.addOutput(cmd, "plain, or json for one event a line (default: a live view in a terminal, else plain)")
}

func (f *deployFlags) validate(cmd *cobra.Command) error {
	if f.timeout < 0 || f.options.Wait.Grace < 0 {
		return errors.New("--timeout and --grace cannot be negative")
	}
	if cmd.Flags().Changed("grace") {
		f.options.Wait.Grace = max(f.options.Wait.Grace, time.Nanosecond) // zero would mean the default
	}
	if problems := validation.IsDNS1123Label(f.target.Namespace); f.target.Namespace != "" && problems != nil {
		return fmt.Errorf("--namespace %q: %s", f.target.Namespace, problems[0])
	}
	// An empty name, as from an unset variable, must not pass for no name.
	if cmd.Flags().Changed("name") {
		return release.ValidateName(f.name)
	}
	return nil
}

// wantsJSON reads -o for a command that prints text or JSON.
func (f *deployFlags) wantsJSON() (bool, error) {
	if f.output != "" && f.output != "text" && f.output != "plain" && f.output != "json" {
		return false, fmt.Errorf("unknown output format %q: use text or json", f.output)
	}
	return f.output == "json", nil
}

func (f *deployFlags) release(client *cluster.Client) release.ID {
	return release.ID{Namespace: client.Namespace, Name: f.name}
}

func (f *deployFlags) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if f.timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, f.timeout)
}

// connect makes contact, and names the cluster as the first line of output.
func (f *deployFlags) connect(cmd *cobra.Command) (*cluster.Client, error) {
	if err := f.validate(cmd); err != nil {
		return nil, err
	}
	client, err := cluster.Connect(cmd.Context(), *f.target)
	if err != nil {
		return nil, err
	}
	line := fmt.Sprintf("cluster %s (%s, Kubernetes %s), namespace %s", client.Context, client.Host(), client.Minor(), client.Namespace)
	if f.name != "" {
		line += ", release " + f.name
	}
	remark(cmd, line)
	return client, nil
}
