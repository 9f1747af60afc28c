package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/check"
	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

// checkers makes a Checker from the flags for each set of settings that a check meets.
type checkers struct {
	cmd   *cobra.Command
	flags *checkFlags
	// aside says how CRDs are read.
	aside                 manifest.Options
	fromCluster, fromFlag []*manifest.Object

	mutex sync.Mutex
	made  map[string]*check.Checker     // by the settings that it depends on
	crds  map[string][]*manifest.Object // by a path that settings name
}

func (f *checkFlags) newCheckers(cmd *cobra.Command, input manifest.Options) (c *checkers, err error) {
	c = &checkers{
		cmd: cmd, flags: f, aside: manifest.Options{AllowRemote: input.AllowRemote, Stdin: input.Stdin},
		made: map[string]*check.Checker{}, crds: map[string][]*manifest.Object{},
	}
	if f.fromCluster {
		if c.fromCluster, err = clusterCRDs(cmd.Context(), *f.target); err != nil {
			return nil, err
		}
	}
	if len(f.crds) > 0 {
		if c.fromFlag, err = c.loadCRDs("--crds", f.crds...); err != nil {
			return nil, err
		}
	}
	// Wrong flags are reported even where there is nothing to check.
	_, err = c.with(f.input.settings)
	return c, err
}

// of returns the Checker for a file or a kustomization. It is safe for concurrent use.
func (c *checkers) of(path string) (*check.Checker, error) {
	settings, err := c.flags.input.tree.Of(path)
	if err != nil {
		return nil, err
	}
	return c.with(settings)
}

func (c *checkers) with(settings *config.File) (*check.Checker, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	f := c.flags
	options := check.Options{
		KubeVersion: cmp.Or(f.kubeVersion, settings.KubeVersion), Namespace: f.target.Namespace,
		AllowUnknownKinds: f.allowUnknown, RuleFiles: slices.Concat(settings.Rules, f.rules), CRDs: c.fromCluster,
	}
	key := fmt.Sprintf("%q %q %q", options.KubeVersion, settings.CRDs, settings.Rules)
	if checker := c.made[key]; checker != nil {
		return checker, nil
	}
	for _, path := range settings.CRDs {
		if _, known := c.crds[path]; !known {
			loaded, err := c.loadCRDs("crds in "+settings.Path, path)
			if err != nil {
				return nil, err
			}
			c.crds[path] = loaded
		}
		options.CRDs = slices.Concat(options.CRDs, c.crds[path])
	}
	options.CRDs = slices.Concat(options.CRDs, c.fromFlag)
	checker, err := check.New(options)
	if err != nil && f.kubeVersion == "" && settings.KubeVersion != "" && !check.Supports(settings.KubeVersion) {
		err = fmt.Errorf("%s: %w", settings.Path, err)
	}
	c.made[key] = checker
	return checker, err
}

func (c *checkers) loadCRDs(origin string, paths ...string) ([]*manifest.Object, error) {
	loaded, err := loadAside(c.cmd, origin, paths, c.aside)
	if err != nil {
		return nil, err
	}
	objects := loaded.Objects()
	if !slices.ContainsFunc(objects, func(o *manifest.Object) bool { _, ok := check.Defines(o); return ok }) {
		c.cmd.PrintErrln(diag.Printable("no CustomResourceDefinitions in " + strings.Join(paths, ", ")))
	}
	return objects, nil
}
