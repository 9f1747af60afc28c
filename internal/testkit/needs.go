// Package testkit gives tests the built programs and the real parts they run against.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Root is the directory that holds go.mod.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Full reports whether big suites run whole rather than as a seeded sample.
func Full() bool { return os.Getenv("DAVIT_TEST_FULL") != "" }

// Skip skips a test for want of something, or fails it where nothing may be missing.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("DAVIT_TEST_NO_SKIP") != "" {
		t.Fatalf("would skip: "+format, args...)
	}
	t.Skipf(format, args...)
}

// Program returns the path of a program, and skips the test if it is not on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, "needs %s on PATH", name)
	}
	return path
}

// Shared returns a path under ../shared, and skips the test if it is absent.
func Shared(t testing.TB, elements ...string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", filepath.Join(elements...))
	if _, err := os.Stat(path); err != nil {
		Skip(t, "needs %s", filepath.Join("..", "shared", filepath.Join(elements...)))
	}
	return path
}
