package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// readSeconds returns the CPU time of a command that must print this many objects.
func readSeconds(b *testing.B, objects int, cmd *exec.Cmd) float64 {
	b.Helper()
	result := testkit.Finish(b, cmd)
	if got := strings.Count(result.Stdout, "apps/v1"); result.Status != 0 || got != objects {
		b.Fatalf("%s: status %d, %d objects\n%s", cmd, result.Status, got, result.Stderr)
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}

// BenchmarkRead turns YAML into JSON, beside kubectl doing the same without a cluster.
func BenchmarkRead(b *testing.B) {
	const deployment = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-%d
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: web
        image: web:1.2.3
        args: ["--port", "8080"]
        resources:
          requests:
            cpu: 100m
            memory: 64Mi
`
	for _, objects := range []int{1, 200, 10_000} {
		b.Run(fmt.Sprint(objects), func(b *testing.B) {
			var text strings.Builder
			for i := range objects {
				fmt.Fprintf(&text, deployment, i)
			}
			file := filepath.Join(b.TempDir(), "all.yaml")
			if err := os.WriteFile(file, []byte(text.String()), 0o600); err != nil {
				b.Fatal(err)
			}
			var ours float64
			for b.Loop() {
				ours = readSeconds(b, objects, testkit.Command(b, "render", "-o", "json", file))
			}
			b.ReportMetric(ours, "cpu-s")
			if _, err := exec.LookPath("kubectl"); err == nil {
				peer := exec.Command("kubectl", "label", "--kubeconfig", os.DevNull, "--local", "-o", "json", "-f", file, "a=b")
				b.ReportMetric(readSeconds(b, objects, peer)/ours, "x-kubectl")
			}
		})
	}
}
