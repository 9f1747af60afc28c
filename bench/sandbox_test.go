package bench

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"davit.dev/davit/internal/testkit"
)

func upAndDown(program string) []string {
	return script(`export TMPDIR=$PWD; "$1" sandbox up --bare; "$1" sandbox down`, program)
}

// BenchmarkSandboxUp times a start and a stop. The peer, envtest, has only etcd
// and the API server: no controllers, scheduler or node.
func BenchmarkSandboxUp(b *testing.B) {
	log.SetLogger(logr.Discard())
	all := costs{}
	for range 3 {
		for _, c := range davit(b) {
			c.command = upAndDown(c.command[0])
			all[c.name] = append(all[c.name], cost{seconds: c.run(b).seconds})
		}
		began := time.Now()
		peer := &envtest.Environment{
			BinaryAssetsDirectory: filepath.Dir(testkit.Program(b, "kube-apiserver")),
			UseExistingCluster:    new(false), ControlPlaneStartTimeout: time.Minute,
		}
		peer.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
		_, err := peer.Start()
		must(b, err)
		must(b, peer.Stop())
		all["envtest"] = append(all["envtest"], cost{seconds: time.Since(began).Seconds()})
	}
	all.report(b)
}

// BenchmarkSandboxApply times the whole process, from its start until the sandbox is gone.
func BenchmarkSandboxApply(b *testing.B) {
	const pods = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {replicas: %d, selector: {matchLabels: {app: x}},
  template: {metadata: {labels: {app: x}}, spec: {containers: [{name: x, image: "x:1"}]}}}}`
	for _, size := range sizes(1, 100) {
		b.Run("pods/"+size.name, func(b *testing.B) {
			path := testkit.Write(b, filepath.Join(b.TempDir(), "pods.yaml"), fmt.Sprintf(pods, size.units))
			race(b, 3, davit(b, "apply", "--sandbox", path))
		})
	}
	corpus := testkit.Shared(b, "corpus")
	b.Run("microservices-demo", func(b *testing.B) {
		race(b, 3, davit(b, "apply", "--sandbox", corpus+"/apps/microservices-demo"), floor(upAndDown(testkit.Davit(b))...))
	})
	b.Run("kube-prometheus", func(b *testing.B) {
		race(b, 1, davit(b, "apply", "--sandbox", corpus+"/apps/kube-prometheus", corpus+"/operators/prometheus-operator/crds"))
	})
}
