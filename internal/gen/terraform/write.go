package terraform

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write saves a module in dir. People go on to edit these files, so it writes
// nothing if that would replace one with other content.
func Write(dir string, files []File) error {
	var missing []File
	for _, file := range files {
		file.Path = filepath.Join(dir, file.Path)
		switch old, err := os.ReadFile(file.Path); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, file)
		case err != nil:
			return err
		case !bytes.Equal(old, file.Content):
			return fmt.Errorf("%s exists with other content; move it, or choose another --out", file.Path)
		}
	}
	for i, file := range missing {
		if err := file.create(); err != nil {
			for _, written := range missing[:i+1] {
				_ = os.Remove(written.Path) // The first error is the one to report.
			}
			return err
		}
	}
	return nil
}

func (f File) create() error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o777); err != nil {
		return err
	}
	if f.Secret {
		return os.WriteFile(f.Path, f.Content, 0o600)
	}
	return os.WriteFile(f.Path, f.Content, 0o666)
}
