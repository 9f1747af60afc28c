package testkit

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

var builds sync.Map // command name to func() (string, error)

// Davit returns the path of davit, built from this tree.
func Davit(t testing.TB) string {
	t.Helper()
	return Build(t, "davit")
}

// Build returns the path of cmd/NAME, built into bin/. Test packages share the
// result, since linking Kubernetes takes seconds. DAVIT_TEST_BIN names a
// directory of programs that were built some other way, to test instead.
func Build(t testing.TB, name string) string {
	t.Helper()
	if dir := os.Getenv("DAVIT_TEST_BIN"); dir != "" {
		return filepath.Join(dir, name)
	}
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func build(name string) (string, error) {
	if err := dependOnSources(); err != nil {
		return "", err
	}
	bin := filepath.Join(Root(), "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(bin)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	path := filepath.Join(bin, name)
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/"+name)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return path, nil
}

// dependOnSources reads the source directories, so that `go test` drops a
// cached result when the program changes and the test does not.
func dependOnSources() error {
	for _, dir := range []string{"api", "cmd", "internal"} {
		err := filepath.WalkDir(filepath.Join(Root(), dir), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}
