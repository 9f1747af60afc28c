package sandbox_test

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/internal/controlplane"
	"davit.dev/davit/internal/testkit"
)

func TestUpEnvDownSideBySideWithoutRoot(t *testing.T) {
	t.Parallel()
	// A directory that any user can enter, too deep for a socket's path and awkward in a shell.
	top, err := os.MkdirTemp("", "davit-test")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(top)) })
	tmp := filepath.Join(top, strings.Repeat("deep ", 25)+"it's")
	must(t, errors.Join(os.Mkdir(tmp, 0o777), os.Chmod(tmp, 0o777), os.Chmod(top, 0o755)))
	program, user := testkit.Davit(t), &syscall.SysProcAttr{}
	if os.Getuid() == 0 {
		// Copied by another process: a file that we held open while any test forked could not be run.
		must(t, exec.Command(testkit.Program(t, "install"), "-m", "755", program, top).Run())
		program, user.Credential = filepath.Join(top, "davit"), &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	sandbox := func(status int, args ...string) testkit.Result {
		t.Helper()
		cmd := command(t, tmp, append([]string{"sandbox"}, args...)...)
		cmd.Path, cmd.Dir, cmd.SysProcAttr = program, top, user
		result := testkit.Finish(t, cmd)
		if result.Status != status {
			t.Fatalf("davit sandbox %v: status %d\n%s", args, result.Status, result.Output())
		}
		return result
	}

	contains(t, sandbox(2, "env").Stderr, "not running", "davit sandbox up")
	contains(t, sandbox(2, "up", "--name", "../x").Stderr, "lower-case letters")
	contains(t, sandbox(2, "up", "--kube-version", "1.20").Stderr, "1.34, 1.35, 1.36, 1.37")
	up := sandbox(0, "up", "--bare")
	contains(t, up.Stderr, "no container runs")
	sandbox(0, "up", "--bare", "--name", "old", "--kube-version", "v1.34.3")
	if env, again := sandbox(0, "env"), sandbox(0, "up"); env.Stdout != up.Stdout || again.Stdout != up.Stdout {
		t.Errorf("up printed %q, env %q, and up again %q", up.Stdout, env.Stdout, again.Stdout)
	}
	contains(t, sandbox(2, "up", "--kube-version", "1.35").Stderr, "already running")

	shell := command(t, tmp)
	shell.Path, shell.Args = "/bin/sh", []string{"sh", "-c", up.Stdout + `printf %s "$KUBECONFIG"`}
	newest := connect(t, testkit.Finish(t, shell).Stdout)
	old := connect(t, strings.TrimSpace(sandbox(0, "env", "--name", "old", "--path").Stdout))
	contains(t, newest.get(t, "/version"), `"gitVersion":"v`+controlplane.LinkedVersion+`"`)
	contains(t, old.get(t, "/version"), `"gitVersion":"v1.34.`, `"minor":"34"`)
	const newKind = "mutatingadmissionpolicies"
	contains(t, newest.get(t, "/apis/admissionregistration.k8s.io/v1"), newKind)
	if strings.Contains(old.get(t, "/apis/admissionregistration.k8s.io/v1"), newKind) {
		t.Errorf("1.34 serves %s", newKind)
	}
	if string(newest.config.KeyData) == string(old.config.KeyData) || !strings.HasPrefix(newest.config.Host, "https://127.0.0.1:") {
		t.Errorf("the sandbox at %s is not private", newest.config.Host)
	}
	checkPrivate(t, tmp)

	sandbox(0, "down")
	must(t, checkClosed(newest))
	contains(t, old.get(t, "/readyz"), "ok")
	sandbox(0, "down", "--name", "old")
	contains(t, sandbox(0, "down").Stderr, "not running")
	must(t, checkEmpty(tmp))
}

// checkPrivate fails if other users have any access to something in dir.
func checkPrivate(t *testing.T, dir string) {
	t.Helper()
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != dir && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		return nil // etcd's temporary files come and go
	}))
}

func checkClosed(a api) error {
	connection, err := net.Dial("tcp", strings.TrimPrefix(a.config.Host, "https://"))
	if err != nil {
		return nil
	}
	return errors.Join(errors.New(a.config.Host+" still listens"), connection.Close())
}

func TestKilledRehearsalLeavesNothing(t *testing.T) {
	t.Parallel()
	for moment, file := range map[string]string{"starting": "keys", "waiting": "kubeconfig"} {
		t.Run(moment, func(t *testing.T) {
			tmp := t.TempDir()
			cmd := command(t, tmp, "apply", "--sandbox", "-")
			cmd.Stdin = strings.NewReader(`{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: {nodeSelector: {pool: none}, containers: [{name: x, image: x}]}}`)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			background(t, cmd)
			path := awaitFile(t, filepath.Join(tmp, "*", file))
			if file == "kubeconfig" {
				a := connect(t, path)
				a.await(t, "/api/v1/namespaces/default/pods/x", "Unschedulable")
				defer eventually(t, func() error { return checkClosed(a) })
			}
			must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
			eventually(t, func() error { return checkEmpty(tmp) })
		})
	}
}

func TestChildRunByHandRemovesNothing(t *testing.T) {
	t.Parallel()
	cmd := testkit.Command(t, controlplane.ChildCommand, "{}")
	cmd.Dir = t.TempDir()
	contains(t, testkit.Finish(t, cmd).Stderr, "davit's own use")
	must(t, checkEmpty(cmd.Dir))
}
