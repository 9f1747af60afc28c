package controlplane

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// The child is run in its directory as `davit ChildCommand SPEC`. It inherits
// the directory's lock as descriptor 3, and writes Ready to stdout, or what
// went wrong, and closes it. It stops at the end of stdin, unless it has first
// read a byte there, which tells it to outlive its parent.
const (
	ChildCommand = "__control-plane"
	Ready        = "ready"

	KubeconfigFile = "kubeconfig"
	LogFile        = "control-plane.log"
	// StopFile is a named pipe: a byte written to it stops a sandbox.
	StopFile = "stop"

	stopLimit   = 30 * time.Second
	answerLimit = 5 * time.Minute
)

// Spec tells the child what to be.
type Spec struct {
	Durable     bool
	KubeVersion string
	OwnKinds    bool
}

// launch starts the child in a locked directory, and takes over the lock.
func launch(ctx context.Context, lock *os.File, spec Spec) (*Plane, error) {
	plane := newPlane(lock.Name())
	cmd, report, err := plane.spawn(lock, spec)
	// Once the child has ended, our copy of the lock keeps the directory ours.
	release := func() error {
		if spec.Durable {
			return lock.Close()
		}
		return errors.Join(removeIfSame(lock), lock.Close())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the built-in control plane: %w", err), release())
	}
	go func() {
		defer close(plane.done)
		if err := cmd.Wait(); err != nil {
			plane.err = fmt.Errorf("the built-in control plane ended: %w%s", err, logTail(plane.dir))
		}
		plane.err = errors.Join(plane.err, release())
	}()

	abandon := context.AfterFunc(ctx, func() { _ = plane.Stop() })
	answer, _ := io.ReadAll(report) // an unreadable answer is a missing one
	_ = report.Close()
	if abandon() && string(answer) == Ready {
		return plane, nil
	}
	err = plane.Stop()
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case len(answer) > 0:
		err = errors.New(string(answer))
	case err == nil:
		err = errors.New("it was told to stop")
	}
	return nil, fmt.Errorf("start the built-in control plane: %w", err)
}

func (p *Plane) spawn(lock *os.File, spec Spec) (*exec.Cmd, *os.File, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	encoded, err := json.Marshal(spec)
	if err != nil {
		return nil, nil, err
	}
	path := filepath.Join(p.dir, LogFile)
	_ = os.Rename(path, path+".previous") // if there is one, it may say why the last run ended
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, ChildCommand, string(encoded))
	if p.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	report, stdout, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer stdout.Close()
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = p.dir, stdout, log, []*os.File{lock}
	// The child must never find the user's cluster.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+p.Kubeconfig, "KUBERNETES_SERVICE_HOST=")
	// In a session of its own it survives a signal to our group, and can clean up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, report.Close())
	}
	p.process = cmd.Process
	return cmd, report, nil
}

// logTail is the line of the child's log most likely to say why it ended.
func logTail(dir string) string {
	log, _ := os.ReadFile(filepath.Join(dir, LogFile)) // the log only adds to an error
	for line := range strings.Lines(string(log)) {
		for _, prefix := range []string{"panic: ", "fatal error: ", "F0", "F1"} {
			if strings.HasPrefix(line, prefix) {
				return ": " + strings.TrimSpace(line)
			}
		}
	}
	return ""
}
