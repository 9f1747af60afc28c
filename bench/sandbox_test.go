package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"davit.dev/davit/internal/testkit"
)

func sandboxRun(b *testing.B, tmp string, args ...string) {
	cmd := testkit.Command(b, args...)
	cmd.Env = append(cmd.Env, "TMPDIR="+tmp)
	if result := testkit.Finish(b, cmd); result.Status != 0 {
		b.Fatal(result.Stderr)
	}
}

// BenchmarkSandboxUp times a start and a stop. The peer, envtest, has only etcd
// and the API server: no controllers, scheduler or node.
func BenchmarkSandboxUp(b *testing.B) {
	testkit.Davit(b)
	tmp := b.TempDir()
	for b.Loop() {
		sandboxRun(b, tmp, "sandbox", "up", "--bare")
		sandboxRun(b, tmp, "sandbox", "down")
	}
	server, err := exec.LookPath("kube-apiserver")
	if err != nil {
		return
	}
	log.SetLogger(logr.Discard())
	began := time.Now()
	peer := &envtest.Environment{BinaryAssetsDirectory: filepath.Dir(server), UseExistingCluster: new(false), ControlPlaneStartTimeout: time.Minute}
	peer.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	if _, err := peer.Start(); err != nil {
		b.Fatal(err)
	}
	if err := peer.Stop(); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(time.Since(began).Seconds()*float64(b.N)/b.Elapsed().Seconds(), "x-envtest")
}

// BenchmarkSandboxApply times the whole process, from start until the sandbox is gone.
func BenchmarkSandboxApply(b *testing.B) {
	testkit.Davit(b)
	pods := filepath.Join(b.TempDir(), "pods.yaml")
	deployment := `{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {replicas: %d, selector: {matchLabels: {app: x}},
  template: {metadata: {labels: {app: x}}, spec: {containers: [{name: x, image: "x:1"}]}}}}`
	if err := os.WriteFile(pods, fmt.Appendf(nil, deployment, 1000), 0o600); err != nil {
		b.Fatal(err)
	}
	corpus := testkit.Shared(b, "corpus")
	for _, input := range []struct {
		name  string
		paths []string
	}{
		{"shop", []string{filepath.Join(testkit.Root(), "examples/shop")}},
		{"microservices-demo", []string{corpus + "/apps/microservices-demo"}},
		{"kube-prometheus", []string{corpus + "/apps/kube-prometheus", corpus + "/operators/prometheus-operator/crds"}},
		{"1000-pods", []string{pods}},
	} {
		b.Run(input.name, func(b *testing.B) {
			for b.Loop() {
				sandboxRun(b, b.TempDir(), append([]string{"apply", "--sandbox"}, input.paths...)...)
			}
		})
	}
}
