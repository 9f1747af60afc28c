// Package config reads .davit.yaml, a repository's optional settings.
package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
)

// Name is the name of the settings file.
const Name = ".davit.yaml"

// File is the settings of a directory: those of the nearest file, on top of
// those of the files above it. The zero value has none.
type File struct {
	// Path is where the nearest file is, or "" if there is none.
	Path string
	// CRDs and Rules are paths that can be opened from the working directory.
	CRDs, Rules []string
	KubeVersion string

	// silence names the rules whose warnings are dropped.
	silence []string
	// exclude and contexts are the nearest file's alone, since their patterns start from its directory.
	exclude  []string
	contexts map[string][]string
	dir      string // absolute, links resolved
	above    *File
	tree     *Tree
}

// segments splits the way from the file's directory to path. It is false for a path outside.
func (f *File) segments(path string) ([]string, bool) {
	relative, err := filepath.Rel(f.dir, RealPath(path))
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
	if f.above != nil && f.above.Excludes(path) {
		return true
	}
	if len(f.exclude) == 0 {
		return false
	}
	names, inside := f.segments(path)
	return inside && slices.ContainsFunc(f.exclude, func(pattern string) bool {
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

// AllowContext refuses a context that the settings do not give for path. The
// longest matching entry of the nearest file that has one decides.
func (f *File) AllowContext(path, context string) error {
	if f == nil {
		return nil
	} else if len(f.contexts) == 0 {
		return f.above.AllowContext(path, context)
	}
	names, inside := f.segments(path)
	longest, allowed := -1, []string(nil)
	for pattern, contexts := range f.contexts {
		switch parts := split(pattern); {
		case !inside || !covers(parts, names):
		case len(parts) > longest:
			longest, allowed = len(parts), contexts
		case len(parts) == longest:
			allowed = slices.DeleteFunc(slices.Clone(allowed), func(c string) bool { return !slices.Contains(contexts, c) })
		}
	}
	if longest < 0 {
		return f.above.AllowContext(path, context)
	}
	if slices.Contains(allowed, context) {
		return nil
	}
	if len(allowed) == 0 {
		return fmt.Errorf("%s allows no context for %s", f.Path, path)
	}
	return fmt.Errorf("%s allows %s only on context %s, not on %q; choose one with --context",
		f.Path, path, strings.Join(slices.Sorted(slices.Values(allowed)), " or "), context)
}

// Filter drops the warnings that f silences, or the settings of their own file do. Errors cannot be silenced.
func (f *File) Filter(findings []diag.Finding) []diag.Finding {
	return slices.DeleteFunc(findings, func(finding diag.Finding) bool {
		if finding.Severity != diag.Warning {
			return false
		}
		if f.tree != nil {
			// Settings that cannot be read silence nothing.
			if own, err := f.tree.Of(finding.File); err == nil && slices.Contains(own.silence, finding.Rule) {
				return true
			}
		}
		return slices.Contains(f.silence, finding.Rule)
	})
}
