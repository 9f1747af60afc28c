// Package gen_test runs what davit generates in the real evaluators, compiler and validator.
package gen_test

import (
	"io/fs"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"davit.dev/davit/internal/testkit"
)

func generate(t *testing.T, target string, args ...string) string {
	t.Helper()
	out := t.TempDir()
	if result := testkit.Run(t, append([]string{"gen", target, "--out", out}, args...)...); result.Status != 0 {
		t.Fatalf("gen %s: status %d\n%s", target, result.Status, result.Output())
	}
	return out
}

func filesIn(t *testing.T, dir, extension string) (paths []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == extension {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil || len(paths) == 0 {
		t.Fatalf("no %s file in %s: %v", extension, dir, err)
	}
	return paths
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	result := testkit.Finish(t, cmd)
	if result.Status != 0 {
		t.Fatalf("%s: status %d\n%.3000s", filepath.Base(cmd.Path), result.Status, result.Stderr)
	}
	return result.Stdout
}

func sample[T any](items []T, n int) []T {
	if testkit.Full() || len(items) <= n {
		return items
	}
	items = slices.Clone(items)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:n]
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(testkit.Shared(t, "corpus"), pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}
