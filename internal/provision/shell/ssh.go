package shell

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	dialTimeout = 5 * time.Second
	// An emulated guest on a busy host is slow, not gone.
	answerTimeout = 45 * time.Second
	pingInterval  = 5 * time.Second
	// OpenSSH allows a connection ten sessions.
	maxSessions = 8
)

// Login says how to enter a machine.
type Login struct {
	Name, Address, User string
	Key                 ssh.Signer
	HostKey             ssh.PublicKey
	// Slow is for a machine that needs Stretch.
	Slow bool
}

// Stretch lengthens a time limit for a slow machine: a VM inside an emulated VM.
func Stretch(limit time.Duration, slow bool) time.Duration {
	if slow {
		return 12 * limit
	}
	return limit
}

// Remote is a machine behind an SSH connection.
type Remote struct {
	*ssh.Client
	login    Login
	sessions chan struct{}
	closed   chan struct{}
}

// Connect logs in to a machine from another.
func Connect(ctx context.Context, from Machine, login Login) (*Remote, error) {
	dialing, cancel := context.WithTimeout(ctx, Stretch(dialTimeout, login.Slow))
	defer cancel()
	conn, err := from.DialContext(dialing, "tcp", login.Address)
	if err != nil {
		if dialing.Err() != nil {
			err = errors.New("no answer from " + login.Address)
		}
		return nil, &UnreachableError{login.Name, err}
	}
	greeting, cancel := context.WithTimeout(ctx, Stretch(answerTimeout, login.Slow))
	defer cancel()
	defer context.AfterFunc(greeting, func() { _ = conn.Close() })()

	algorithms := []string{login.HostKey.Type()}
	if algorithms[0] == ssh.KeyAlgoRSA {
		algorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	secured, channels, requests, err := ssh.NewClientConn(conn, login.Address, &ssh.ClientConfig{
		User: login.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(login.Key)}, HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if bytes.Equal(key.Marshal(), login.HostKey.Marshal()) {
				return nil
			}
			return Refuse("the host key of %s is %s, not the pinned %s", login.Name, ssh.FingerprintSHA256(key), ssh.FingerprintSHA256(login.HostKey))
		},
	})
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return nil, refused
	} else if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return nil, Refuse("%s does not accept the key %s for the user %s", login.Name, ssh.FingerprintSHA256(login.Key.PublicKey()), login.User)
	} else if err != nil {
		if greeting.Err() != nil {
			err = errors.New("it accepts a connection, but is too slow to log in to")
		}
		return nil, &UnreachableError{login.Name, err}
	}
	remote := &Remote{ssh.NewClient(secured, channels, requests), login, make(chan struct{}, maxSessions), make(chan struct{})}
	go func() {
		_ = remote.Wait()
		close(remote.closed)
	}()
	go remote.keepAlive()
	return remote, nil
}

// keepAlive closes a connection that has gone silent, which frees all who wait on it.
func (r *Remote) keepAlive() {
	for {
		select {
		case <-r.closed:
			return
		case <-time.After(Stretch(pingInterval, r.login.Slow)):
		}
		silence := time.AfterFunc(Stretch(answerTimeout, r.login.Slow), func() { _ = r.Close() })
		_, _, _ = r.SendRequest("keepalive@openssh.com", true, nil)
		silence.Stop()
	}
}

// Closed reports whether the connection has ended.
func (r *Remote) Closed() bool {
	select {
	case <-r.closed:
		return true
	default:
		return false
	}
}

// Exec implements Machine.
func (r *Remote) Exec(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) error {
	select {
	case r.sessions <- struct{}{}:
		defer func() { <-r.sessions }()
	case <-ctx.Done():
		return ctx.Err()
	}
	session, err := r.NewSession()
	if err != nil {
		return &UnreachableError{r.login.Name, err}
	}
	defer func() { _ = session.Close() }()
	defer context.AfterFunc(ctx, func() { _ = session.Close() })()
	session.Stdin, session.Stdout, session.Stderr = stdin, stdout, stderr
	err = session.Run(asRoot(r.login.User == "root", command))
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return &ExitError{exit.ExitStatus()}
	} else if err != nil {
		return &UnreachableError{r.login.Name, err}
	}
	return nil
}
