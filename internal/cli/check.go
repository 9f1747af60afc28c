package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/check"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/headroom"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/report"
)

type checkFlags struct {
	input                             *inputFlags
	target                            *cluster.Target
	crds, against, rules              []string
	kubeVersion, output               string
	fromCluster, allowUnknown, strict bool
}

func newCheckCommand() *cobra.Command {
	f := &checkFlags{}
	cmd := &cobra.Command{
		Use:   "check PATH...",
		Short: "Give the API server's verdict on manifests, offline",
		Long: `Check gives the answer that a strict server-side apply would get, with no
cluster: it runs Kubernetes' own defaulting and validation, and the schemas and
CEL rules of CRDs. It also warns of mistakes that span several objects.

The exit status is 0 if all is well, 1 if there is an error or an object that
could not be checked, and 2 if the check could not be run.`,
		Example: `  davit check manifests/
  davit check --crds crds/ --kube-version 1.34 manifests/
  davit check --against deployed/ manifests/
  helm template chart | davit check -o sarif -`,
		RunE: f.run,
	}
	f.input, f.target = addInputFlags(cmd), addClusterFlags(cmd)
	flags := cmd.Flags()
	flags.Lookup("namespace").Usage = "namespace of objects that name none"
	flags.StringArrayVar(&f.crds, "crds", nil, "file or directory of CustomResourceDefinitions (repeatable)")
	flags.BoolVar(&f.fromCluster, "crds-from-cluster", false, "read CustomResourceDefinitions from the cluster")
	flags.StringVar(&f.kubeVersion, "kube-version", "", "version of Kubernetes, from "+check.Oldest+" to "+check.Newest+" (default "+check.Newest+")")
	flags.StringArrayVar(&f.against, "against", nil, "file or directory of the objects as they were, to apply the rules for updates (repeatable)")
	flags.StringArrayVar(&f.rules, "rules", nil, "file of operator rules (repeatable)")
	flags.BoolVar(&f.allowUnknown, "allow-unknown-kinds", false, "do not fail on kinds that have no schema")
	flags.BoolVar(&f.strict, "strict", false, "make warnings errors")
	flags.StringVarP(&f.output, "output", "o", "text", "format: "+report.Formats)
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, paths []string) error {
	headroom.ForStreaming()
	write, err := report.Writer(f.output)
	if err != nil {
		return err
	}
	options, err := f.input.options(cmd, paths)
	if err != nil {
		return err
	}
	if all := slices.Concat(paths, f.crds, f.against); slices.Contains(all[slices.Index(all, "-")+1:], "-") {
		return errors.New("standard input can be read only once")
	}
	result, skipped, err := f.check(cmd, paths, options)
	if err != nil {
		return err
	}
	if f.output == "sarif" || f.output == "github" {
		spellFromWorkTree(result.Findings)
	}
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	if err := errors.Join(write(out, result), out.Flush()); err != nil {
		return err
	}
	if note := skippedNote(skipped); note != "" {
		cmd.PrintErrln(note)
	}
	cmd.PrintErrln(checkSummary(result))
	if diag.HasErrors(result.Findings) {
		return bad(errReported)
	}
	// A pipe that brings nothing is most often a command that failed before it.
	if len(result.Objects) == 0 && slices.Contains(paths, "-") {
		return bad(errors.New("no objects on standard input"))
	}
	// Likewise a directory with no file to read or skip is most often the wrong one.
	if len(result.Objects)+len(skipped) == 0 && slices.ContainsFunc(paths, isDirectory) {
		return bad(fmt.Errorf("no manifests in %s", strings.Join(paths, ", ")))
	}
	return nil
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (f *checkFlags) check(cmd *cobra.Command, paths []string, options manifest.Options) (result report.Result, skipped []manifest.Skip, err error) {
	checkers, err := f.newCheckers(cmd, options)
	if err != nil {
		return result, nil, err
	}
	against, err := f.loadAgainst(cmd, options)
	if err != nil {
		return result, nil, err
	}
	run := check.NewRun(against, f.target.Namespace)
	// pre-commit sets this for its hooks.
	options.Changed = os.Getenv("PRE_COMMIT") == "1"
	skipped, err = manifest.Stream(cmd.Context(), paths, options, func(batch manifest.Batch) error {
		checker, err := checkers.of(batch.Path)
		if err == nil {
			run.Add(cmd.Context(), checker, batch)
		}
		return err
	})
	if err != nil {
		return result, nil, err
	}
	result, err = run.Finish(cmd.Context(), f.adjust)
	for _, skip := range skipped {
		result.Skipped = append(result.Skipped, skip.Path)
	}
	return result, skipped, err
}

// loadAgainst returns nil without --against.
func (f *checkFlags) loadAgainst(cmd *cobra.Command, options manifest.Options) (*check.Against, error) {
	if len(f.against) == 0 {
		return nil, nil
	}
	// The old objects may well be kept where a search is told not to look.
	options.Settings = nil
	loaded, err := loadAside(cmd, "--against", f.against, options)
	if err != nil {
		return nil, err
	}
	if len(loaded.Objects()) == 0 {
		cmd.PrintErrln(diag.Printable("no objects in " + strings.Join(f.against, ", ") + ", so all are judged as new"))
	}
	return check.NewAgainst(loaded.Bundles, f.target.Namespace), nil
}

// spellFromWorkTree names files from the top of the repository, where code hosts look for them.
func spellFromWorkTree(findings []diag.Finding) {
	top, found := config.WorkTree(".")
	for i, finding := range findings {
		if !found || finding.File == manifest.StdinName {
			continue
		}
		if path, err := filepath.Rel(top, config.RealPath(finding.File)); err == nil && filepath.IsLocal(path) {
			findings[i].File = path
		}
	}
}

// adjust silences warnings, then under --strict makes errors of the rest, but
// not of the kinds that --allow-unknown-kinds has let through.
func (f *checkFlags) adjust(root string, findings []diag.Finding) []diag.Finding {
	settings := f.input.tree.None()
	// A kustomization's settings hold for what it takes from its bases too.
	if own, err := f.input.tree.Of(root); err == nil && root != "" {
		settings = own
	}
	findings = settings.Filter(findings)
	for i := range findings {
		if f.strict && findings[i].Rule != check.RuleUnknownKind {
			findings[i].Severity = diag.Error
		}
	}
	return findings
}

func checkSummary(result report.Result) string {
	verdicts, severities := map[check.Verdict]int{}, map[diag.Severity]int{}
	for _, object := range result.Objects {
		verdicts[object.Verdict]++
	}
	for _, finding := range result.Findings {
		severities[finding.Severity]++
	}
	count := func(n int, noun string) string {
		if n != 1 {
			noun += "s"
		}
		return fmt.Sprint(n, " ", noun)
	}
	return fmt.Sprintf("%s: %d valid, %d invalid, %d unchecked; %s, %s", count(len(result.Objects), "object"),
		verdicts[check.Valid], verdicts[check.Invalid], verdicts[check.Unchecked],
		count(severities[diag.Error], "error"), count(severities[diag.Warning], "warning"))
}
