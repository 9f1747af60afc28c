package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

func (f *finder) excludes(path string) bool {
	return f.options.Exclude != nil && f.options.Exclude(path)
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
	switch {
	case err != nil && strings.Contains(path, "://"):
		return fmt.Errorf("%s: davit reads no URLs; pipe it in with `curl -fsSL URL | davit ... -`", path)
	case err != nil:
		return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	case f.excludes(path):
		f.skip(path, excluded)
	case info.IsDir() && isChart(path) && f.graph.at(path) == nil:
		return fmt.Errorf("%s is a Helm chart; %s", path, helmAdvice(path))
	case info.IsDir() && templatesOf(path) != "" && alone:
		return fmt.Errorf("%s is part of a Helm chart; %s", path, helmAdvice(templatesOf(path)))
	case info.IsDir() && templatesOf(path) != "":
		return f.skipTree(filepath.Clean(path), inChart)
	case info.IsDir():
		return f.walk(filepath.Clean(path), realPath(path), true)
	case slices.Contains(kustomizationNames, filepath.Base(path)) && f.graph.at(filepath.Dir(path)) != nil:
		f.addChanged(f.graph.at(filepath.Dir(path)))
	default:
		chart := chartOf(path)
		if chart != "" && alone {
			return fmt.Errorf("%s is part of a Helm chart; %s", path, helmAdvice(chart))
		} else if chart != "" {
			f.skip(path, inChart)
		} else {
			f.addFile(path, filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path)), true)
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
		path, realEntry, mode := filepath.Join(dir, entry.Name()), filepath.Join(real, entry.Name()), entry.Type()
		if mode&fs.ModeSymlink != 0 {
			info, err := os.Stat(path)
			if err != nil {
				if isReadable(path) && !isClutter(entry.Name()) {
					f.findings = append(f.findings, fileError(path, "unreadable", "this link leads nowhere", ""))
				}
				continue
			}
			realEntry, mode = realPath(path), info.Mode()
		}
		switch {
		case isClutter(entry.Name()), !mode.IsDir() && (!mode.IsRegular() || !isReadable(path)):
		case own != nil && slices.Contains(kustomizationNames, entry.Name()):
		case f.excludes(path):
			f.skip(path, excluded)
		case !mode.IsDir():
			f.addFile(path, realEntry, false)
		case strings.HasPrefix(real, realEntry+string(filepath.Separator)):
			// A link to a directory above would widen the search.
		default:
			if err := f.walk(path, realEntry, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// isClutter spots what programs keep in a tree for themselves.
func isClutter(name string) bool {
	switch name {
	case ".git", ".hg", ".terraform", ".venv", "node_modules", ".davit.yaml":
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

// addFile adds a file to be read alone, unless a kustomization has a claim on it.
func (f *finder) addFile(path, real string, named bool) {
	above := f.graph.above(filepath.Dir(real))
	for _, k := range above {
		use, used := k.uses[real]
		switch {
		case !used:
			continue
		case !named && f.seen[k.real]:
			// The search came through the kustomization, which is built in its own right.
		case f.options.Repository:
			f.addChanged(k)
		case use == usedAsResource:
			continue
		case named:
			f.findings = append(f.findings, fileError(path, "kustomize", "this is an input of "+k.file+", not a whole object", "name the directory "+k.dir))
		default:
			f.skip(path, "an input of "+k.file)
		}
		return
	}
	if !named && slices.ContainsFunc(above, func(k *kustomization) bool { return f.seen[k.real] }) {
		f.skip(path, unlisted)
	} else if f.firstVisit(real) {
		f.units = append(f.units, unit{path: path, named: named})
	}
}

func (f *finder) addBuild(k *kustomization) {
	if f.firstVisit("build " + k.real) {
		f.units = append(f.units, unit{path: k.dir, build: k})
	}
}

// addChanged adds a kustomization and, in a repository, all that are built on it.
func (f *finder) addChanged(k *kustomization) {
	if f.addBuild(k); f.options.Repository && f.firstVisit("users "+k.real) {
		for _, user := range f.graph.users(k, f.excludes) {
			f.addBuild(user)
		}
	}
}

// keepRoots drops the kustomizations that others build on, and Components.
func (f *finder) keepRoots() {
	inner := map[*kustomization]bool{}
	for _, u := range f.units {
		if u.build == nil || u.build.component {
			continue
		}
		for _, k := range u.build.reach()[1:] {
			// The members of a cycle stay, for kustomize to report.
			inner[k] = inner[k] || !slices.Contains(k.reach(), u.build)
		}
	}
	f.units = slices.DeleteFunc(f.units, func(u unit) bool {
		if u.build != nil && u.build.component && !inner[u.build] {
			f.skip(u.path, unused)
			return true
		}
		return inner[u.build]
	})
}

func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}
