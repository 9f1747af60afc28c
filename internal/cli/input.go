package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/report"
)

// inputFlags says how a command reads its PATH arguments.
type inputFlags struct {
	kind        string
	allowRemote bool

	tree config.Tree
	// settings are those of the first path that has any, or after loadOne those that all it read shares.
	settings *config.File
	// loaded holds the kustomization or the files that loadOne's objects came from.
	loaded []string
	// skipped is what loadOne passed over.
	skipped []manifest.Skip
}

func addInputFlags(cmd *cobra.Command) *inputFlags {
	f := &inputFlags{}
	cmd.Flags().StringVar(&f.kind, "kind", "", "read a bare value as the spec of this davit kind, such as MultiTierDeployment")
	cmd.Flags().BoolVar(&f.allowRemote, "allow-remote", false, "let kustomizations fetch remote bases")
	return f
}

// options finds the settings, and says how manifest.Load or manifest.Stream should read paths.
func (f *inputFlags) options(cmd *cobra.Command, paths []string) (manifest.Options, error) {
	if len(paths) == 0 {
		return manifest.Options{}, fmt.Errorf("give a file, a directory, or - for standard input; see '%s --help'", cmd.CommandPath())
	}
	// Cobra would look os.Stderr up each time, and a failed kustomization replaces it for a moment.
	cmd.SetErr(cmd.ErrOrStderr())
	for _, path := range paths {
		settings, err := f.tree.Of(path)
		if err != nil {
			return manifest.Options{}, err
		}
		if f.settings == nil || f.settings.Path == "" {
			f.settings = settings
		}
	}
	return manifest.Options{Kind: f.kind, AllowRemote: f.allowRemote, Repository: true, Stdin: cmd.InOrStdin(), Settings: &f.tree}, nil
}

// loadOne reads the one bundle that paths hold, decrypted, and prints what is wrong with it.
func (f *inputFlags) loadOne(cmd *cobra.Command, paths []string) ([]*manifest.Object, error) {
	options, err := f.options(cmd, paths)
	if err != nil {
		return nil, err
	}
	options.Decrypt, options.Repository = true, false
	input, err := manifest.Load(cmd.Context(), paths, options)
	if err != nil {
		return nil, err
	}
	if err := report.Text(cmd.ErrOrStderr(), f.settings.Filter(input.Findings)); err != nil {
		return nil, err
	}
	if diag.HasErrors(input.Findings) {
		return nil, bad(errReported)
	}
	f.skipped = input.Skipped
	if note := skippedNote(input.Skipped); note != "" {
		cmd.PrintErrln(note)
	}
	if err := oneRoot(input.Bundles); err != nil {
		return nil, err
	}
	objects := input.Objects()
	if len(objects) == 0 {
		return nil, bad(errors.New("no objects in " + strings.Join(paths, ", ")))
	}
	return objects, f.noteLoaded(input.Bundles)
}

// noteLoaded sets loaded and, where all of that shares them, takes settings from below the paths.
func (f *inputFlags) noteLoaded(bundles []*manifest.Bundle) error {
	for _, bundle := range bundles {
		for _, object := range bundle.Objects {
			f.loaded = append(f.loaded, cmp.Or(bundle.Root, object.Position.File))
		}
	}
	f.loaded = slices.Compact(f.loaded)
	var all []*config.File
	for _, path := range f.loaded {
		settings, err := f.tree.Of(path)
		if err != nil {
			return err
		}
		all = append(all, settings)
	}
	if all = slices.Compact(all); len(all) == 1 {
		f.settings = all[0]
	}
	return nil
}

// oneRoot refuses to mix environments, such as the dev and prod overlays of one base.
func oneRoot(bundles []*manifest.Bundle) error {
	var roots []string
	for _, bundle := range bundles {
		if bundle.Root != "" {
			roots = append(roots, bundle.Root)
		}
	}
	if len(roots) > 1 {
		return fmt.Errorf("found %d kustomizations, which may be different environments; name one of: %s", len(roots), strings.Join(roots, ", "))
	}
	return nil
}

// allowContext refuses a context that a .davit.yaml does not give for what loadOne read.
func (f *inputFlags) allowContext(context string) error {
	for _, path := range f.loaded {
		if path == manifest.StdinName {
			path = "."
		}
		settings, err := f.tree.Of(path)
		if err != nil {
			return err
		}
		if err := settings.AllowContext(path, context); err != nil {
			return err
		}
	}
	return nil
}

// skippedNote counts what a search passed over, or is "" if that is nothing.
func skippedNote(skipped []manifest.Skip) string {
	if len(skipped) == 0 {
		return ""
	}
	const shown = 3
	var examples []string
	for _, skip := range skipped[:min(shown, len(skipped))] {
		examples = append(examples, fmt.Sprintf("%s (%s)", skip.Path, skip.Reason))
	}
	if len(skipped) > shown {
		examples = append(examples, fmt.Sprintf("and %d more", len(skipped)-shown))
	}
	return diag.Printable(fmt.Sprintf("skipped %d: %s", len(skipped), strings.Join(examples, ", ")))
}

// loadAside reads files that the check relies on but does not judge.
func loadAside(cmd *cobra.Command, flag string, paths []string, options manifest.Options) (*manifest.Input, error) {
	input, err := manifest.Load(cmd.Context(), paths, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if diag.HasErrors(input.Findings) {
		return nil, errors.Join(report.Text(cmd.ErrOrStderr(), input.Findings), fmt.Errorf("cannot read the files of %s", flag))
	}
	return input, nil
}
