package manifest

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/internal/config"
)

// above returns the kustomizations in and above a directory, nearest first.
// Kustomize lets no other use the directory's files.
func (g *graph) above(dir string) []*kustomization {
	found, known := g.ancestors[dir]
	if known {
		return found
	}
	if k := g.at(dir); k != nil {
		found = append(found, k)
	}
	if parent := filepath.Dir(dir); parent != dir && !exists(dir, ".git") {
		found = append(found, g.above(parent)...)
	}
	g.ancestors[dir] = found
	return found
}

// users returns the kustomizations of k's repository that build on it.
func (g *graph) users(k *kustomization, excludes func(string) bool) []*kustomization {
	top := repositoryOf(k.real)
	all, known := g.scanned[top]
	if !known {
		// What cannot be read here was not asked for, and is passed over.
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && path != top && (isClutter(entry.Name()) || excludes(path)) {
				return filepath.SkipDir
			}
			if err == nil && slices.Contains(kustomizationNames, entry.Name()) {
				all = append(all, g.at(filepath.Dir(path)))
			}
			return nil
		})
		g.scanned[top] = all
	}
	return slices.DeleteFunc(slices.Clone(all), func(user *kustomization) bool { return user == nil || !slices.Contains(user.reach(), k) })
}

// repositoryOf returns the git work tree that holds dir. Outside one, it is the
// working directory if that is above dir, and otherwise dir's parent.
func repositoryOf(dir string) string {
	if top, found := config.WorkTree(dir); found {
		return top
	}
	if working := config.RealPath("."); strings.HasPrefix(dir, working+string(filepath.Separator)) {
		return working
	}
	if parent := filepath.Dir(dir); parent != filepath.Dir(parent) {
		return parent
	}
	return dir
}
