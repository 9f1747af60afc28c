package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"k8s.io/apimachinery/pkg/util/wait"
)

var (
	// ErrRunning means that a sandbox of that name already exists.
	ErrRunning = errors.New("already running")
	// ErrNotRunning means that no sandbox has that name.
	ErrNotRunning = errors.New("not running")
)

// Up starts a sandbox that outlives this process, and returns its kubeconfig.
func Up(ctx context.Context, name string, options Options) (string, error) {
	version, err := parseVersion(options.KubeVersion)
	if err != nil {
		return "", err
	}
	dir, err := keptDir(name)
	if err != nil {
		return "", err
	}
	lock, err := claimSandbox(dir)
	if errors.Is(err, errLocked) {
		return "", fmt.Errorf("sandbox %q is %w", name, ErrRunning)
	}
	if err != nil {
		return "", err
	}
	plane, err := launch(ctx, lock, Spec{KubeVersion: version, OwnKinds: options.OwnKinds})
	if err != nil {
		return "", err
	}
	if _, err := plane.lifeline.Write([]byte{0}); err != nil {
		return "", errors.Join(plane.Stop(), err)
	}
	return plane.Kubeconfig, nil
}

// Find returns the kubeconfig of a kept sandbox, waiting if it is still starting.
func Find(ctx context.Context, name string) (string, error) {
	dir, err := keptDir(name)
	if err != nil {
		return "", err
	}
	kubeconfig := filepath.Join(dir, KubeconfigFile)
	err = whileRunning(ctx, name, dir, func() (bool, error) {
		_, err := os.Stat(kubeconfig)
		return err == nil, nil
	})
	return kubeconfig, err
}

// Down stops a kept sandbox, and waits until its process and files are gone.
func Down(ctx context.Context, name string) error {
	dir, err := keptDir(name)
	if err != nil {
		return err
	}
	return whileRunning(ctx, name, dir, func() (bool, error) {
		// The lock outlasts the directory's name, and goes with the process.
		lock, err := os.Open(dir)
		if err != nil {
			return false, nil
		}
		defer lock.Close()
		stop, err := os.OpenFile(filepath.Join(dir, StopFile), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return false, nil // not listening yet, or no longer
		}
		defer stop.Close()
		if _, err := stop.Write([]byte{0}); err != nil {
			return false, nil
		}
		ended := func(context.Context) (bool, error) { return !errors.Is(tryLock(lock), errLocked), nil }
		if err := wait.PollUntilContextCancel(ctx, lockInterval, true, ended); err != nil {
			return false, err
		}
		return true, removeIfSame(lock)
	})
}

// whileRunning repeats try until it is done, for as long as the sandbox lives.
func whileRunning(ctx context.Context, name, dir string, try func() (done bool, err error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, answerLimit, fmt.Errorf("sandbox %q does not answer: see %s", name, filepath.Join(dir, LogFile)))
	defer cancel()
	err := wait.PollUntilContextCancel(ctx, lockInterval, true, func(context.Context) (bool, error) {
		sweep(filepath.Dir(dir))
		if err := checkPrivate(dir); errors.Is(err, fs.ErrNotExist) {
			return false, fmt.Errorf("sandbox %q is %w", name, ErrNotRunning)
		} else if err != nil {
			return false, err
		}
		return try()
	})
	if wait.Interrupted(err) {
		return context.Cause(ctx)
	}
	return err
}

func keptDir(name string) (string, error) {
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`).MatchString(name) {
		return "", fmt.Errorf("sandbox name %q: use up to 63 lower-case letters, digits and dashes", name)
	}
	return sandboxDir(name)
}
