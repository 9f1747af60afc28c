package manifest

import (
	"path/filepath"
	"slices"
)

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
			message := "this is an input of " + k.file + ", not a whole object"
			f.findings = append(f.findings, fileError(path, "kustomize", message, "name the directory "+k.dir))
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
		excludes := func(dir string) bool {
			// Settings that cannot be read are reported where they are needed.
			isExcluded, _ := f.excludes(filepath.Dir(dir), dir)
			return isExcluded
		}
		for _, user := range f.graph.users(k, excludes) {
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
