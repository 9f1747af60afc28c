// Package controlplane starts and stops the built-in Kubernetes control plane.
// It runs as a child process of the same program, because Kubernetes keeps
// process-wide settings and ends the process on some errors. The child's code
// is in package server, which only the main program imports.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
)

// Options choose a control plane.
type Options struct {
	// StateDir is where a durable control plane, which has no node, keeps its
	// data. Empty means a sandbox: thrown away, with a simulated node.
	StateDir string
	// KubeVersion is the release to emulate, such as "1.34". Empty means the linked one.
	KubeVersion string
	// OwnKinds gives a sandbox davit's own kinds and their controllers, and
	// makes Start wait for them. Leaving them out makes it start sooner.
	OwnKinds bool
}

// Plane is a running control plane. It ends, and a sandbox removes its files,
// when the process that started it ends in any way.
type Plane struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string

	dir      string
	lifeline io.WriteCloser // the child's stdin
	process  *os.Process
	done     chan struct{}
	err      error // why the child ended; set before done is closed
	stop     func() error
}

// Start returns once the control plane is ready. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Plane, error) {
	version, err := parseVersion(options.KubeVersion)
	if err != nil {
		return nil, err
	}
	var lock *os.File
	if options.StateDir == "" {
		lock, err = claimThrowaway()
	} else {
		lock, err = claimState(options.StateDir)
	}
	if err != nil {
		return nil, err
	}
	return launch(ctx, lock, Spec{Durable: options.StateDir != "", KubeVersion: version, OwnKinds: options.OwnKinds})
}

// Stop ends the control plane and waits for it. It may be called again.
func (p *Plane) Stop() error { return p.stop() }

// Done is closed when the control plane has ended. Stop then says why.
func (p *Plane) Done() <-chan struct{} { return p.done }

func newPlane(dir string) *Plane {
	p := &Plane{Kubeconfig: filepath.Join(dir, KubeconfigFile), dir: dir, done: make(chan struct{})}
	p.stop = sync.OnceValue(func() error {
		_ = p.lifeline.Close() // already closed if the child has ended
		ctx, cancel := context.WithTimeout(context.Background(), stopLimit)
		defer cancel()
		select {
		case <-p.done:
		case <-ctx.Done():
			if err := p.process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
				return fmt.Errorf("stop the built-in control plane: %w", err)
			}
			<-p.done
		}
		return p.err
	})
	return p
}
