package controlplane

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestClaimingSweepsOnlyAbandonedSandboxes(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	claim := func() *os.File {
		lock, err := claimThrowaway()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = lock.Close() })
		return lock
	}
	live, abandoned := claim(), claim()
	other, link := filepath.Join(tmp, "other"), filepath.Join(tmp, sandboxPrefix()+"link")
	if err := errors.Join(abandoned.Close(), os.Mkdir(other, 0o700), os.Symlink(other, link)); err != nil {
		t.Fatal(err)
	}
	claim()
	for path, want := range map[string]bool{live.Name(): true, other: true, link: true, abandoned.Name(): false} {
		if _, err := os.Lstat(path); (err == nil) != want {
			t.Errorf("%s: %v, but it should exist: %t", path, err, want)
		}
	}
	if _, err := claimSandbox(live.Name()); !errors.Is(err, errLocked) {
		t.Errorf("claiming a live sandbox: %v", err)
	}
	if _, err := Find(t.Context(), "link"); err == nil || !strings.Contains(err.Error(), "not a private directory") {
		t.Errorf("finding a symbolic link: %v", err)
	}
}

func TestLinkedVersionIsTheOneInGoMod(t *testing.T) {
	module, err := os.ReadFile("../../go.mod")
	if err != nil || !strings.Contains(string(module), "k8s.io/kubernetes v"+LinkedVersion+"\n") {
		t.Errorf("go.mod does not require Kubernetes %s (%v)", LinkedVersion, err)
	}
	if newest, err := parseVersion(""); err != nil || newest != Versions()[len(Versions())-1] {
		t.Errorf("the default version is %q (%v)", newest, err)
	}
}
