package sandbox_test

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/internal/testkit"
)

func TestDurableStateSurvivesKillsAndIsEncrypted(t *testing.T) {
	t.Parallel()
	state := filepath.Join(t.TempDir(), "state")
	kubeconfig := filepath.Join(state, "kubeconfig")
	serve := func() *exec.Cmd {
		cmd := testkit.Command(t, "serve", "--state", state)
		background(t, cmd)
		return cmd
	}
	const (
		password = "a-password-that-must-not-rest-on-disk"
		secret   = "/api/v1/namespaces/default/secrets/x"
		record   = "/apis/xos.davit.dev/v1/namespaces/default/kubernetessecrets/x"
	)
	encoded := base64.StdEncoding.EncodeToString([]byte(password))

	first := serve()
	a := connect(t, awaitFile(t, kubeconfig))
	contains(t, a.get(t, "/api/v1/nodes"), `"items":[]`)
	if second := testkit.Run(t, "serve", "--state", state); second.Status != 2 || !strings.Contains(second.Stderr, "in use") {
		t.Errorf("a second server ended with %d: %s", second.Status, second.Stderr)
	}
	eventually(t, func() error {
		return a.try(t, record, `{apiVersion: xos.davit.dev/v1, kind: KubernetesSecret, metadata: {name: x}, spec: {name: x, trust_domain: none, data: '{"k": "`+encoded+`"}'}}`)
	})
	a.apply(t, secret, `{apiVersion: v1, kind: Secret, metadata: {name: x}, data: {k: `+encoded+`}}`)
	if a.try(t, secret, `{apiVersion: v1, kind: Secret, metadata: {name: x}, stringData: {k: [`+password+`]}}`) == nil {
		t.Error("a Secret with a list for a value was accepted")
	}
	must(t, first.Process.Kill())
	eventually(t, func() error { return checkClosed(a) })

	again := serve()
	a.await(t, secret, encoded) // with the old address and credentials
	a.await(t, record, encoded)
	must(t, again.Process.Signal(syscall.SIGTERM))
	must(t, again.Wait())
	checkPrivate(t, state)
	stored := false
	must(t, filepath.WalkDir(state, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		stored = stored || bytes.Contains(data, []byte("/registry/secrets/default/x"))
		if bytes.Contains(data, []byte(password)) || bytes.Contains(data, []byte(encoded)) {
			t.Errorf("%s holds the password", path)
		}
		return err
	}))
	if !stored {
		t.Error("the search for the password did not cover the stored Secret")
	}

	taken, err := net.Listen("tcp", strings.TrimPrefix(a.config.Host, "https://"))
	must(t, err)
	defer taken.Close()
	moved := serve()
	eventually(t, func() error {
		if a = connect(t, kubeconfig); a.config.Host == "https://"+taken.Addr().String() {
			return fs.ErrExist
		}
		return nil
	})
	a.await(t, secret, encoded)
	must(t, moved.Process.Signal(syscall.SIGTERM))
	must(t, moved.Wait())

	key := filepath.Join(state, "keys", "encryption.yaml")
	must(t, os.WriteFile(key, []byte("secret: "+base64.StdEncoding.EncodeToString(make([]byte, 32))), 0o600))
	contains(t, testkit.Run(t, "serve", "--state", state).Stderr, "is not the key")
	must(t, os.Remove(key))
	contains(t, testkit.Run(t, "serve", "--state", state).Stderr, "has lost keys/encryption.yaml")
}

func TestStateDirectoryMustBeOursOrEmpty(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{"format": `its format is "davit-state 2"`, "notes.txt": "holds other files (notes.txt)"} {
		state := t.TempDir()
		must(t, os.WriteFile(filepath.Join(state, file), []byte("davit-state 2\n"), 0o600))
		contains(t, testkit.Run(t, "serve", "--state", state).Stderr, want)
		must(t, os.Remove(filepath.Join(state, file)))
		must(t, checkEmpty(state))
	}
}
