package input

import (
	"io"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// endless is a pipe from a program that never stops.
type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestLimitsHoldMemoryDown(t *testing.T) {
	for want, stdin := range map[string]io.Reader{
		"larger than the 3 MiB":   strings.NewReader("apiVersion: v1\nkind: ConfigMap\nx: [" + strings.Repeat("{a: b},", 500_000) + "]"),
		"limit of 256 MiB":        endless{},
		"limit of 2000000 values": strings.NewReader("a: [" + strings.Repeat("1,", 5_000_000) + "]"),
		"limit of 500000 values":  strings.NewReader("a: &a [" + strings.Repeat("1,", 5_000_000) + "]"),
	} {
		cmd := testkit.Command(t, "check", "-")
		cmd.Stdin = stdin
		if result := testkit.Finish(t, cmd); result.Status != 1 || !strings.Contains(result.Stdout, want) {
			t.Errorf("want %s, got status %d: %.500s", want, result.Status, result.Output())
		}
		peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
		if runtime.GOOS == "darwin" {
			peak >>= 10
		}
		if peak>>10 > 450 {
			t.Errorf("for %q it took %d MB", want, peak>>10)
		}
	}
}
