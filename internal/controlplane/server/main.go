// Package server is the child process that holds the built-in control plane:
// Kubernetes' own etcd, API server, controllers and scheduler.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"k8s.io/klog/v2"

	"davit.dev/davit/internal/controlplane"
)

var errStopped = errors.New("it was told to stop")

// Main is the whole life of the child, whose working directory is the control
// plane's own. It returns the exit status.
func Main(encodedSpec string) int {
	var spec controlplane.Spec
	dir, err := inheritedDirectory()
	if err == nil {
		err = json.Unmarshal([]byte(encodedSpec), &spec)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "davit:", err)
		return 2
	}
	syscall.Umask(0o077)
	signal.Ignore(syscall.SIGPIPE) // a dead parent must not keep us from cleaning up
	logToFile()
	defer klog.Flush()

	// Nothing in the control plane is asked to stop gracefully: a sandbox is
	// thrown away, and a durable one has synced every write that it has answered.
	ended := make(chan error, 1)
	end := func(err error) {
		select {
		case ended <- err:
		default:
		}
	}
	go awaitSignal(end)
	go awaitParent(end)
	go awaitRemoval(dir, end)
	if !spec.Durable {
		go awaitStopRequest(end)
	}
	go func() {
		if err := start(context.Background(), spec, end); err != nil {
			end(err)
			return
		}
		answer(controlplane.Ready)
	}()

	err = <-ended
	answer(err.Error())
	if !errors.Is(err, errStopped) {
		fmt.Fprintln(os.Stderr, "fatal error:", err)
		return 1 // the log stays for the parent, or the next sweep, to remove
	}
	if !spec.Durable {
		remove(dir)
	}
	return 0
}

// answer tells the parent how the start went. Only the first answer arrives.
func answer(text string) {
	_, _ = os.Stdout.WriteString(text)
	_ = os.Stdout.Close()
}

// inheritedDirectory returns the working directory if it is the one that the
// parent locked, so that running the child by hand cannot remove anything.
func inheritedDirectory() (string, error) {
	var locked, current syscall.Stat_t
	if syscall.Fstat(3, &locked) != nil || syscall.Stat(".", &current) != nil || locked.Dev != current.Dev || locked.Ino != current.Ino {
		return "", errors.New(controlplane.ChildCommand + " is for davit's own use: see 'davit sandbox --help'")
	}
	return os.Getwd()
}

func awaitSignal(end func(error)) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	<-signals
	end(errStopped)
}

// awaitParent relies on the kernel closing the parent's end of stdin, which it
// does even after SIGKILL.
func awaitParent(end func(error)) {
	if n, _ := os.Stdin.Read(make([]byte, 1)); n == 0 {
		end(errStopped)
	}
}

func awaitStopRequest(end func(error)) {
	if err := syscall.Mkfifo(controlplane.StopFile, 0o600); err != nil {
		end(fmt.Errorf("make a named pipe: %w", err))
		return
	}
	// Holding the writing end too keeps the read from ending before a request.
	pipe, err := os.OpenFile(controlplane.StopFile, os.O_RDWR, 0)
	if err == nil {
		_, err = pipe.Read(make([]byte, 1))
	}
	if err == nil {
		err = errStopped
	}
	end(err)
}

// awaitRemoval ends a control plane that nobody could find or stop any more.
func awaitRemoval(dir string, end func(error)) {
	for range time.Tick(2 * time.Second) {
		if !isCurrent(dir) {
			end(fmt.Errorf("%s was removed", dir))
		}
	}
}

func isCurrent(dir string) bool {
	named, err := os.Stat(dir)
	if err != nil {
		return false
	}
	current, err := os.Stat(".")
	return err == nil && os.SameFile(named, current)
}

// remove tries more than once, since a start in progress may still add files.
func remove(dir string) {
	for range 10 {
		if !isCurrent(dir) || os.RemoveAll(dir) == nil {
			return
		}
	}
}
