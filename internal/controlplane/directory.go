package controlplane

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A control plane holds a lock on its directory for as long as it lives, so a
// directory that can be locked has no owner, however that owner ended.
var errLocked = errors.New("in use")

const lockInterval = 10 * time.Millisecond

func lockDirectory(dir string) (*os.File, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err = tryLock(lock); err == nil && !stillNamed(lock) {
		err = fs.ErrNotExist
	}
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	return lock, nil
}

func tryLock(dir *os.File) error {
	err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errLocked
	}
	return err
}

// stillNamed reports whether an open directory is still the one at its path.
func stillNamed(dir *os.File) bool {
	opened, err := dir.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(dir.Name())
	return err == nil && os.SameFile(opened, named)
}

func removeIfSame(lock *os.File) error {
	if !stillNamed(lock) {
		return nil
	}
	return os.RemoveAll(lock.Name())
}

func sandboxPrefix() string { return fmt.Sprintf("davit-sandbox-%d-", os.Getuid()) }

func sandboxDir(name string) (string, error) {
	return filepath.Abs(filepath.Join(os.TempDir(), sandboxPrefix()+name))
}

// checkPrivate refuses a path in the shared temporary directory that someone
// else may have put there.
func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a private directory of yours: remove it, or use another name or TMPDIR", dir)
	}
	return nil
}

func claimThrowaway() (*os.File, error) {
	// No kept sandbox has a name with capitals.
	dir, err := sandboxDir("T" + rand.Text()[:10])
	if err != nil {
		return nil, err
	}
	return claimSandbox(dir)
}

// claimSandbox makes and locks an empty directory, or returns errLocked.
func claimSandbox(dir string) (*os.File, error) {
	for {
		sweep(filepath.Dir(dir))
		err := os.Mkdir(dir, 0o700)
		if errors.Is(err, fs.ErrExist) {
			if err = checkPrivate(dir); err == nil {
				return nil, errLocked
			}
		}
		if err != nil {
			return nil, fmt.Errorf("make the sandbox's directory: %w", err)
		}
		lock, err := lockDirectory(dir)
		// Another process may sweep the directory before it is locked.
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errLocked) {
			return lock, err
		}
	}
}

// sweep removes what sandboxes left when they were killed with their parents.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent) // what cannot be swept now is tried again next time
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		if !strings.HasPrefix(entry.Name(), sandboxPrefix()) || checkPrivate(dir) != nil {
			continue
		}
		if lock, err := lockDirectory(dir); err == nil {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		}
	}
}
