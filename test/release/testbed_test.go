package release_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"davit.dev/davit/internal/testkit"
)

func TestRealCluster(t *testing.T) {
	testkit.Program(t, "helm")
	bed := testkit.StartTestbed(t)
	t.Run("together", func(t *testing.T) {
		for name, test := range map[string]func(place){
			"workloads": workloadsBecomeReady, "kubectl": kubectlIsTakenOver, "helm": helmIsAdopted, "webhook": webhookIsWaitedFor,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newPlace(t, bed.Kubeconfig, name))
			})
		}
	})
	t.Run("restart", func(t *testing.T) { serverRestartsMidway(newPlace(t, bed.Kubeconfig, "restart"), bed) })
}

func workload(kind, name, spec, container string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec:
  %s
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "localhost/busybox:1", %[4]s}]
`, kind, name, spec, container)
}

func (p place) pods() string {
	return p.tool("kubectl", "get", "pods", "-o", `jsonpath={range .items[*]}{.metadata.uid} {.status.phase} {.status.containerStatuses[0].restartCount}{"\n"}{end}`)
}

func workloadsBecomeReady(p place) {
	bundle := p.file(workload("Deployment", "web", "replicas: 2", "") + workload("StatefulSet", "db", "serviceName: db", "") + workload("DaemonSet", "agent", "", "") + `---
{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "localhost/busybox:1", command: ["true"]}]}}}}`)
	p.expect(p.davit(0, "apply", bundle).Stderr, "4 created; all ready")
	if pods := p.pods(); strings.Count(pods, "Running") != 4 || strings.Count(pods, "Succeeded") != 1 {
		p.Errorf("pods:\n%s", pods)
	}
	p.expect(p.davit(0, "apply", bundle).Stderr, "4 unchanged")
}

func kubectlIsTakenOver(p place) {
	app := workload("Deployment", "web", "replicas: 2", "env: [{name: A, value: b}]") + "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}\n"
	secret := "---\n{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {kept: marker-one%s}}\n"
	p.tool("kubectl", "apply", "-f", p.file(app+fmt.Sprintf(secret, ", dropped: marker-two")))
	p.tool("kubectl", "rollout", "status", "deployment/web")
	pods, bundle := p.pods(), p.file(app+fmt.Sprintf(secret, ""))

	diff := p.davit(1, "diff", "--name", "app", bundle).Output()
	p.expect(diff, "- data.dropped")
	for _, unwanted := range []string{"marker-", "bWFya2Vy", "spec."} {
		if strings.Contains(diff, unwanted) {
			p.Errorf("%q in:\n%s", unwanted, diff)
		}
	}
	p.davit(0, "apply", "--name", "app", bundle)
	if now := p.pods(); now != pods {
		p.Errorf("pods were\n%sand are\n%s", pods, now)
	}
	if left := p.tool("kubectl", "get", "secret", "token", "-o", "yaml"); strings.Contains(left, "dropped") {
		p.Errorf("the removed key is still there:\n%s", left)
	}
	p.expect(p.davit(0, "apply", "--name", "app", bundle).Stderr, "3 unchanged")

	p.tool("kubectl", "scale", "deployment/web", "--replicas", "1")
	p.expect(p.davit(0, "apply", "--name", "app", "--no-wait", bundle).Stderr, "reverts a hand edit of spec.replicas")
}

func helmIsAdopted(p place) {
	// Helm 3 wrote as the first does, and Helm 4 writes as the second.
	for _, serverSide := range []string{"false", "true"} {
		chart, name := p.TempDir(), "web-"+serverSide
		for path, content := range map[string]string{
			"Chart.yaml":  "{apiVersion: v2, name: web, version: 1.0.0}",
			"values.yaml": "extra: true",
			"templates/app.yaml": workload("Deployment", name, "replicas: 1", "") +
				"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {a: b {{ if .Values.extra }}, extra: c{{ end }} }\n",
		} {
			path = filepath.Join(chart, path)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				p.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				p.Fatal(err)
			}
		}
		p.tool("helm", "install", name, chart, "--wait", "--server-side="+serverSide)
		pods, bundle := p.pods(), p.file(p.tool("helm", "template", name, chart, "--set", "extra=false"))

		p.expect(p.davit(1, "apply", "--name", name, bundle).Stderr, "belongs to the Helm release "+name, "--adopt")
		p.davit(0, "apply", "--name", name, "--adopt", bundle)
		if now := p.pods(); now != pods {
			p.Errorf("pods were\n%sand are\n%s", pods, now)
		}
		if data := p.tool("kubectl", "get", "configmap", name, "-o", "jsonpath={.data}"); data != `{"a":"b"}` {
			p.Errorf("data is %s", data)
		}
		p.expect(p.davit(0, "apply", "--name", name, bundle).Stderr, "2 unchanged")
	}
}

func serverRestartsMidway(p place, bed testkit.Testbed) {
	p.davit(0, "apply", "--name", "app", p.file(configMapBundle("old", 50, "1")))
	var writes atomic.Int64
	midway, stopped := make(chan struct{}), make(chan struct{})
	cmd := p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if isWrite(r) {
			if count := writes.Add(1); count == 100 {
				close(midway)
			} else if count > 100 {
				<-stopped
			}
		}
		pass.ServeHTTP(w, r)
	}).command("apply", "--name", "app", "--yes", p.file(configMapBundle("new", 300, "2")))
	results := make(chan testkit.Result, 1)
	go func() { results <- testkit.Finish(p, cmd) }()
	select {
	case <-midway:
	case result := <-results:
		p.Fatalf("the run ended early:\n%s", result.Stderr)
	}
	start := bed.StopAPIServer(p)
	close(stopped)
	start()
	if result := <-results; result.Status != 0 {
		p.Fatalf("the run did not outlast the restart:\n%s", result.Stderr)
	}
	if _, values := p.configMaps(); len(values) != 300 || values["new299"] != "2" {
		p.Errorf("the cluster has %d ConfigMaps", len(values))
	}
}
