package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Tree finds the settings of files and directories, and reads each settings file
// once. The zero value is ready for use, and it is safe for concurrent use.
type Tree struct {
	byPath sync.Map // *File, by paths as callers spell them

	mutex sync.Mutex
	byDir map[string]*File // by absolute paths
}

// Find returns the settings of one file or directory.
func Find(path string) (*File, error) { return new(Tree).Of(path) }

// None returns settings of no directory, whose Filter goes by each finding's own file.
func (t *Tree) None() *File { return &File{tree: t} }

// Of returns the settings of a file or directory. Anything else, such as a pipe,
// has those of the working directory.
func (t *Tree) Of(path string) (*File, error) {
	if settings, known := t.byPath.Load(path); known {
		return settings.(*File), nil
	}
	settings, err := t.find(path)
	if err == nil {
		t.byPath.Store(path, settings)
	}
	return settings, err
}

func (t *Tree) find(path string) (*File, error) {
	switch info, err := os.Stat(path); {
	case err == nil && info.Mode().IsRegular():
		return t.Of(filepath.Dir(path))
	case err != nil || !info.IsDir():
		path = "."
	}
	dir, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.byDir == nil {
		t.byDir = map[string]*File{}
	}
	return t.ofDir(dir)
}

func (t *Tree) ofDir(dir string) (*File, error) {
	if settings, known := t.byDir[dir]; known {
		return settings, nil
	}
	settings, err := t.read(dir)
	if err == nil {
		t.byDir[dir] = settings
	}
	return settings, err
}

func (t *Tree) read(dir string) (settings *File, err error) {
	if target := RealPath(dir); target != dir {
		// A link has the settings of where it leads or, failing those, of where it lies.
		if settings, err = t.ofDir(target); err != nil || settings.Path != "" {
			return settings, err
		}
	}
	above := t.None()
	if parent := filepath.Dir(dir); parent != dir && !isWorkTree(dir) {
		if above, err = t.ofDir(parent); err != nil {
			return nil, err
		}
	}
	data, err := os.ReadFile(filepath.Join(dir, Name))
	if err == nil {
		return parse(dir, data, above)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	misnamed := filepath.Join(dir, ".davit.yml")
	if _, err := os.Lstat(misnamed); err == nil {
		return nil, fmt.Errorf("%s is not read; rename it to %s", shorten(misnamed), Name)
	}
	return above, nil
}

// isWorkTree reports whether dir is the top of a git work tree, other than a submodule's.
func isWorkTree(dir string) bool {
	link, err := os.ReadFile(filepath.Join(dir, ".git"))
	return !errors.Is(err, fs.ErrNotExist) && !bytes.Contains(link, []byte("/modules/"))
}

// WorkTree returns the top of the git work tree that holds a directory, with links resolved.
func WorkTree(dir string) (top string, found bool) {
	for top = RealPath(dir); top != filepath.Dir(top); top = filepath.Dir(top) {
		if isWorkTree(top) {
			return top, true
		}
	}
	return "", false
}

// RealPath makes a path absolute and free of links, as far as it exists.
func RealPath(path string) string {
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
	if relative, err := filepath.Rel(RealPath("."), path); err == nil {
		return relative
	}
	return path
}
