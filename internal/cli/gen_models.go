package cli

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/schema/xproto"
)

func isModel(path string) bool { return strings.EqualFold(filepath.Ext(path), ".xproto") }

// modelPaths searches directories for xproto files, but not the hidden ones
// within. It keeps any other path that takeNamed accepts, and gives each once.
func modelPaths(roots []string, takeNamed func(path string) bool) ([]string, error) {
	var paths []string
	add := func(path string) {
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, root := range roots {
		if !isDirectory(root) {
			if takeNamed(root) {
				add(filepath.Clean(root))
			}
			continue
		}
		// The separator makes the walk follow a root that is a link.
		start := root + string(filepath.Separator)
		err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			hidden := err == nil && path != start && strings.HasPrefix(entry.Name(), ".")
			switch {
			case err != nil:
				return err
			case hidden && entry.IsDir():
				return fs.SkipDir
			case !hidden && !entry.IsDir() && isModel(path):
				add(path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// readModels reads the files that modelPaths finds, where - is standard input.
func readModels(stdin io.Reader, roots []string, takeNamed func(path string) bool) ([]xproto.File, error) {
	paths, err := modelPaths(roots, takeNamed)
	if err != nil {
		return nil, err
	}
	models := make([]xproto.File, len(paths))
	for i, path := range paths {
		if models[i], err = readModel(stdin, path); err != nil {
			return nil, err
		}
	}
	return models, nil
}

func readModel(source io.Reader, path string) (xproto.File, error) {
	name := manifest.StdinName
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return xproto.File{}, err
		}
		defer func() { _ = file.Close() }()
		name, source = path, file
	}
	// One byte over is enough for the reader to refuse it.
	data, err := io.ReadAll(io.LimitReader(source, xproto.MaxFileBytes+1))
	return xproto.File{Name: name, Data: data}, err
}
