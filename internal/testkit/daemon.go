package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Daemon is a program that runs until it is stopped, or the test ends.
type Daemon struct {
	*exec.Cmd
	log  string
	done chan struct{}
}

// StartDaemon returns once the program has started. A failed test shows the end of its output.
func StartDaemon(t testing.TB, cmd *exec.Cmd) *Daemon {
	t.Helper()
	d := &Daemon{cmd, filepath.Join(t.TempDir(), "log"), make(chan struct{})}
	log, err := os.Create(d.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // Stop reports the status
		close(d.done)
	}()
	t.Cleanup(func() {
		if d.Stop(syscall.SIGTERM); t.Failed() {
			output := d.Output()
			t.Logf("%s:\n%s", cmd, output[max(0, len(output)-4000):])
		}
	})
	return d
}

// Output is what the program has printed so far.
func (d *Daemon) Output() string {
	output, _ := os.ReadFile(d.log) // it lasts as long as the test
	return string(output)
}

// Stop sends a signal, kills the program if that has not ended it in a minute, and returns its exit status.
func (d *Daemon) Stop(signal os.Signal) int {
	_ = d.Process.Signal(signal) // it may have ended
	defer time.AfterFunc(time.Minute, func() { _ = d.Process.Kill() }).Stop()
	<-d.done
	return d.ProcessState.ExitCode()
}

// Await returns once the program has printed some text.
func (d *Daemon) Await(t testing.TB, text string) {
	t.Helper()
	for deadline := time.After(3 * time.Minute); !strings.Contains(d.Output(), text); {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-deadline:
			t.Fatalf("%s never printed %q", d.Cmd, text)
		case <-d.done:
			if !strings.Contains(d.Output(), text) {
				t.Fatalf("%s ended without printing %q", d.Cmd, text)
			}
		}
	}
}

// StartServe runs `davit serve`, and returns once the cluster accepts davit's kinds.
func StartServe(t testing.TB, args ...string) *Daemon {
	t.Helper()
	d := StartDaemon(t, Command(t, append([]string{"serve"}, args...)...))
	d.Await(t, `"msg":"serving"`)
	return d
}
