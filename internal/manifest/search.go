package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/internal/config"
	"davit.dev/davit/internal/diag"
)

// The reasons for passing over a file.
const (
	notManifest = "not a manifest"
	excluded    = "excluded"
	inChart     = "part of a Helm chart"
	unlisted    = "not listed in its kustomization"
	unused      = "a Component that no kustomization uses"
)

// unit is a file to read or a kustomization to build.
type unit struct {
	path  string
	named bool
	build *kustomization
}

// finder works out what paths stand for.
type finder struct {
	options Options
	graph   *graph
	seen    map[string]bool // by real path, so that nothing is read twice and no link loops

	units    []unit
	skipped  []Skip
	findings []diag.Finding
}

func search(paths []string, options Options) (*finder, error) {
	f := &finder{options: options, graph: newGraph(slices.ContainsFunc(paths, filepath.IsAbs)), seen: map[string]bool{}}
	for _, path := range paths {
		if err := f.add(path, options.alone(paths)); err != nil {
			return nil, err
		}
	}
	f.keepRoots()
	return f, nil
}

func (f *finder) skip(path, reason string) { f.skipped = append(f.skipped, Skip{path, reason}) }

// excludes reports whether a path is left out, by the settings of where: itself or its directory.
func (f *finder) excludes(where, path string) (bool, error) {
	if f.options.Exclude != nil && f.options.Exclude(path) {
		return true, nil
	}
	if f.options.Settings == nil {
		return false, nil
	}
	settings, err := f.options.Settings.Of(where)
	return err == nil && settings.Excludes(path), err
}

func (f *finder) firstVisit(key string) bool {
	first := !f.seen[key]
	f.seen[key] = true
	return first
}

func (f *finder) add(path string, alone bool) error {
	if path == "-" {
		if f.firstVisit(path) {
			f.units = append(f.units, unit{path: path, named: true})
		}
		return nil
	}
	info, err := os.Stat(path)
	if err != nil && strings.Contains(path, "://") {
		return fmt.Errorf("%s: davit reads no URLs; pipe it in with `curl -fsSL URL | davit ... -`", path)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	switch isExcluded, err := f.excludes(path, path); {
	case err != nil:
		return err
	case isExcluded:
		f.skip(path, excluded)
	case info.IsDir() && isChart(path) && f.graph.at(path) == nil:
		return fmt.Errorf("%s is a Helm chart; %s", path, helmAdvice(path))
	case info.IsDir() && templatesOf(path) != "" && alone:
		return fmt.Errorf("%s is part of a Helm chart; %s", path, helmAdvice(templatesOf(path)))
	case info.IsDir() && templatesOf(path) != "":
		return f.skipTree(filepath.Clean(path), inChart)
	case info.IsDir():
		return f.walk(filepath.Clean(path), config.RealPath(path), true)
	case slices.Contains(kustomizationNames, filepath.Base(path)) && f.graph.at(filepath.Dir(path)) != nil:
		f.addChanged(f.graph.at(filepath.Dir(path)))
	default:
		chart := chartOf(path)
		if chart != "" && alone {
			return fmt.Errorf("%s is part of a Helm chart; %s", path, helmAdvice(chart))
		} else if chart != "" {
			f.skip(path, inChart)
		} else {
			f.addFile(path, filepath.Join(config.RealPath(filepath.Dir(path)), filepath.Base(path)), true)
		}
	}
	return nil
}

func (f *finder) walk(dir, real string, named bool) error {
	if !f.firstVisit(real) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return slices.Contains(names, entry.Name()) })
	}
	var own *kustomization
	if has(kustomizationNames...) {
		own = f.graph.at(dir)
	}
	switch {
	case own == nil && has("Chart.yaml"):
		return f.skipTree(dir, inChart)
	case own != nil && own.component && named:
		f.addChanged(own)
	case own != nil:
		f.addBuild(own)
	}
	if own != nil && named && !f.options.Repository {
		return nil
	}
	for _, entry := range entries {
		if isClutter(entry.Name()) || own != nil && slices.Contains(kustomizationNames, entry.Name()) {
			continue
		}
		if err := f.addEntry(dir, real, entry); err != nil {
			return err
		}
	}
	return nil
}

// addEntry adds what a search found in a directory, whose path without links is realDir.
func (f *finder) addEntry(dir, realDir string, entry fs.DirEntry) error {
	path, real, mode := filepath.Join(dir, entry.Name()), filepath.Join(realDir, entry.Name()), entry.Type()
	if mode&fs.ModeSymlink != 0 {
		if info, err := os.Stat(path); err == nil {
			real, mode = config.RealPath(path), info.Mode()
		}
	}
	leadsNowhere := mode&fs.ModeSymlink != 0
	if !mode.IsDir() && (!isReadable(path) || !mode.IsRegular() && !leadsNowhere) {
		return nil
	}
	switch isExcluded, err := f.excludes(dir, path); {
	case err != nil:
		return err
	case isExcluded:
		f.skip(path, excluded)
	case leadsNowhere:
		f.findings = append(f.findings, fileError(path, "unreadable", "this link leads nowhere", ""))
	case !mode.IsDir():
		f.addFile(path, real, false)
	case strings.HasPrefix(realDir, real+string(filepath.Separator)):
		// A link to a directory above would widen the search.
	default:
		return f.walk(path, real, false)
	}
	return nil
}

// isClutter spots what programs keep in a tree for themselves.
func isClutter(name string) bool {
	switch name {
	case ".git", ".hg", ".terraform", ".venv", "node_modules", config.Name:
		return true
	}
	// Kubernetes' own volume copies, macOS's resource forks and Emacs's locks.
	return strings.HasPrefix(name, "..") || strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#")
}

func (f *finder) skipTree(dir, reason string) error {
	return filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && isReadable(path) {
			f.skip(path, reason)
		}
		return err
	})
}
