package manifest

import (
	"io/fs"
	"os"
	"path/filepath"

	"davit.dev/davit/internal/diag"
)

const notManifest = "not a manifest"

// unit is a file to read or a kustomization to build.
type unit struct {
	path  string
	named bool
}

type finder struct {
	units    []unit
	skipped  []Skip
	findings []diag.Finding
}

func search(paths []string, options Options) (*finder, error) {
	f := &finder{}
	for _, root := range paths {
		if root == "-" {
			f.units = append(f.units, unit{root, true})
			continue
		}
		if _, err := os.Stat(root); err != nil {
			return nil, err
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (path == root || isReadable(path)) && (options.Exclude == nil || !options.Exclude(path)) {
				f.units = append(f.units, unit{path, path == root})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}
