package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	formatFile  = "format"
	stateFormat = "davit-state 1"
)

// claimState locks a durable state directory, making it if need be.
func claimState(path string) (*os.File, error) {
	dir, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the state directory: %w", err)
	}
	// The control plane of a server that was just killed takes a moment to stop.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var lock *os.File
	err = wait.PollUntilContextCancel(ctx, lockInterval, true, func(context.Context) (locked bool, err error) {
		if lock, err = lockDirectory(dir); errors.Is(err, errLocked) {
			return false, nil
		}
		return true, err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("state directory %s is in use by another davit", path)
	}
	if err != nil {
		return nil, fmt.Errorf("lock state directory %s: %w", path, err)
	}
	if err := checkFormat(dir); err != nil {
		_ = lock.Close()
		return nil, fmt.Errorf("state directory %s: %w", path, err)
	}
	return lock, nil
}

// checkFormat accepts a directory in our format, and marks an empty one as such.
func checkFormat(dir string) error {
	path := filepath.Join(dir, formatFile)
	format, err := os.ReadFile(path)
	if err == nil {
		if found := strings.TrimSpace(string(format)); found != stateFormat {
			return fmt.Errorf("its format is %.40q, and this davit reads %q", found, stateFormat)
		}
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !slices.Contains([]string{"lost+found", formatFile + partial}, entry.Name()) {
			return fmt.Errorf("it holds other files (%s) and no davit state: choose an empty or new directory", entry.Name())
		}
	}
	return WriteFile(path, []byte(stateFormat+"\n"))
}

const partial = ".partial"

// WriteFile replaces a file in a locked directory, whole or not at all, with
// one that is on disk and that only the user can read.
func WriteFile(path string, data []byte) error {
	file, err := os.OpenFile(path+partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
