// Package shell runs scripts on a machine, and opens connections from it, over SSH or locally.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"time"
)

// Machine is a parent. It is safe for concurrent use.
type Machine interface {
	// Exec runs a fixed command as root. A status other than 0 is an *ExitError,
	// and a lost connection an *UnreachableError.
	Exec(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) error
	// DialContext connects from the machine, over "tcp" or "unix".
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// ExitError is the status of a command that failed.
type ExitError struct{ Status int }

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Status) }

// UnreachableError says that a machine does not answer, which may pass.
type UnreachableError struct {
	Machine string
	Cause   error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("cannot reach %s: %v", e.Machine, e.Cause)
}
func (e *UnreachableError) Unwrap() error { return e.Cause }

// RefusedError is a failure that trying again will not mend.
type RefusedError struct{ Message string }

func (e *RefusedError) Error() string { return e.Message }

// Refuse makes a *RefusedError.
func Refuse(format string, args ...any) error { return &RefusedError{fmt.Sprintf(format, args...)} }

// PendingError is for something on a machine that should soon be ready by itself.
type PendingError struct{ Message string }

func (e *PendingError) Error() string { return e.Message }

// Local is the machine that runs this process.
type Local struct{ net.Dialer }

// Exec implements Machine.
func (*Local) Exec(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", asRoot(os.Geteuid() == 0, command))
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdin, stdout, stderr, time.Second
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{exit.ExitCode()}
	}
	return err
}

func asRoot(root bool, command string) string {
	if root {
		return "exec " + command
	}
	return "exec sudo -n " + command
}
