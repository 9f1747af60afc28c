package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// kubectlHabits says what to do in place of a flag that only kubectl has.
var kubectlHabits = map[string]string{
	"f": "give the PATH alone", "filename": "give the PATH alone",
	"k": "give the PATH alone", "kustomize": "give the PATH alone",
	"R": "directories are always searched", "recursive": "directories are always searched",
	"dry-run":         "use 'davit diff', or --sandbox",
	"prune":           "--name RELEASE prunes",
	"force-conflicts": "use --force",
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && kubectlHabits[unknown.GetSpecifiedName()] != "" {
		err = fmt.Errorf("%w: %s", err, kubectlHabits[unknown.GetSpecifiedName()])
	}
	return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
}

// explainArguments has each command below a group answer wrong arguments with its usage.
func explainArguments(group *cobra.Command) {
	for _, cmd := range group.Commands() {
		explainArguments(cmd)
		valid := cmd.Args
		if valid == nil || cmd.HasSubCommands() {
			continue
		}
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			switch {
			case valid(cmd, args) == nil:
				return nil
			case len(args) == 0:
				return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
			}
			return fmt.Errorf("unexpected argument %q; usage: %s", strings.Join(args, " "), cmd.UseLine())
		}
	}
}

// addCobraCommands adds help and completion, which by themselves answer an unknown word with success.
func addCobraCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, words []string) error {
				topic, rest, err := root.Find(words)
				if err != nil {
					return err
				}
				return cobra.NoArgs(topic, rest)
			}
		case "completion":
			cmd.RunE = showHelp
		}
	}
}

// showHelp runs a group of commands. Cobra checks arguments only for what can be run.
func showHelp(group *cobra.Command, _ []string) error { return group.Help() }
