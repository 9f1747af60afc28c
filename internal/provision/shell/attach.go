package shell

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/term"
)

// Attach runs a person's command, or with none their shell, which gets a terminal if stdin is one.
func (r *Remote) Attach(ctx context.Context, command string, stdin *os.File, stdout, stderr io.Writer) error {
	session, err := r.NewSession()
	if err != nil {
		return err
	}
	defer func() { _ = session.Close() }()
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()
	session.Stdin, session.Stdout, session.Stderr = stdin, stdout, stderr

	if command != "" {
		err = session.Run(command)
	} else {
		if terminal := int(stdin.Fd()); term.IsTerminal(terminal) {
			restore, err := shareTerminal(session, terminal)
			if err != nil {
				return err
			}
			defer restore()
		}
		if err = session.Shell(); err == nil {
			err = session.Wait()
		}
	}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return &ExitError{exit.ExitStatus()}
	}
	return err
}

func shareTerminal(session *ssh.Session, terminal int) (restore func(), err error) {
	width, height, err := term.GetSize(terminal)
	if err != nil {
		return nil, err
	}
	if err := session.RequestPty(cmp.Or(os.Getenv("TERM"), "xterm"), height, width, nil); err != nil {
		return nil, err
	}
	before, err := term.MakeRaw(terminal)
	if err != nil {
		return nil, err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			if width, height, err := term.GetSize(terminal); err == nil {
				_ = session.WindowChange(height, width)
			}
		}
	}()
	return func() {
		signal.Stop(resized)
		close(resized)
		_ = term.Restore(terminal, before)
	}, nil
}
