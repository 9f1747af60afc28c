// Package config reads .davit.yaml, a repository's optional settings.
package config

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

// Name is the name of the settings file.
const Name = ".davit.yaml"

// File is a repository's settings. The zero value has none.
type File struct {
	// Path is where the file is, or "" if there is none.
	Path string
	// CRDs and Rules are paths that can be opened from the working directory.
	CRDs, Rules []string
	KubeVersion string
	// Exclude holds patterns in the manner of .gitignore.
	Exclude []string
	// Silence names the rules whose warnings are dropped.
	Silence []string
	// Contexts gives, by path from the file's directory, the contexts that the path may be applied to.
	Contexts map[string][]string

	dir string // absolute, links resolved
}

// Find returns the settings nearest to a file or directory, looking upwards as
// far as the root of its git repository. It returns an empty File if there are none.
func Find(path string) (*File, error) {
	dir := resolve(path)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		dir = filepath.Dir(dir)
	}
	for {
		data, err := os.ReadFile(filepath.Join(dir, Name))
		if err == nil {
			return parse(dir, data)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return &File{}, nil
		}
		dir = filepath.Dir(dir)
	}
}

// resolve makes a path absolute and free of links, as far as it exists.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// shorten spells a path from the working directory.
func shorten(path string) string {
	if relative, err := filepath.Rel(resolve("."), path); err == nil {
		return relative
	}
	return path
}

// segments splits the way from the file's directory to path. It is false for a path outside.
func (f *File) segments(path string) ([]string, bool) {
	relative, err := filepath.Rel(f.dir, resolve(path))
	if err != nil || !filepath.IsLocal(relative) {
		return nil, false
	}
	return split(filepath.ToSlash(relative)), true
}

func split(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(s string) bool { return s == "" || s == "." })
}

// Excludes reports whether a file or directory is left out.
func (f *File) Excludes(path string) bool {
	if len(f.Exclude) == 0 {
		return false
	}
	names, inside := f.segments(path)
	return inside && slices.ContainsFunc(f.Exclude, func(pattern string) bool {
		if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
			pattern = "**/" + pattern
		}
		return covers(split(pattern), names)
	})
}

// covers reports whether a pattern matches a path or a directory above it.
func covers(pattern, names []string) bool {
	switch {
	case len(pattern) == 0:
		return true
	case len(names) == 0:
		return false
	case pattern[0] == "**":
		return covers(pattern[1:], names) || covers(pattern, names[1:])
	}
	matched, _ := filepath.Match(pattern[0], names[0])
	return matched && covers(pattern[1:], names[1:])
}

// AllowContext refuses a context that the settings do not give for path. The longest matching entry decides.
func (f *File) AllowContext(path, context string) error {
	if len(f.Contexts) == 0 {
		return nil
	}
	names, inside := f.segments(path)
	longest, allowed := -1, []string(nil)
	for pattern, contexts := range f.Contexts {
		switch parts := split(pattern); {
		case !inside || !covers(parts, names):
		case len(parts) > longest:
			longest, allowed = len(parts), contexts
		case len(parts) == longest:
			allowed = slices.DeleteFunc(slices.Clone(allowed), func(c string) bool { return !slices.Contains(contexts, c) })
		}
	}
	if longest < 0 || slices.Contains(allowed, context) {
		return nil
	}
	if len(allowed) == 0 {
		return fmt.Errorf("%s allows no context for %s", f.Path, path)
	}
	slices.Sort(allowed)
	return fmt.Errorf("%s allows %s only on context %s, not on %q; choose one with --context",
		f.Path, path, strings.Join(allowed, " or "), context)
}

// Filter drops the warnings that are silenced. Errors cannot be.
func (f *File) Filter(findings []diag.Finding) []diag.Finding {
	return slices.DeleteFunc(findings, func(finding diag.Finding) bool {
		return finding.Severity == diag.Warning && slices.Contains(f.Silence, finding.Rule)
	})
}
