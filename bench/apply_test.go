package bench

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"davit.dev/davit/internal/testkit"
)

// applyTimed runs a command that must end with a status of 0 or 1, as diffs do, and returns its seconds and peak megabytes.
func applyTimed(b *testing.B, status int, program string, args ...string) (seconds, megabytes float64) {
	b.Helper()
	cmd := exec.Command(program, args...)
	began := time.Now()
	result := testkit.Finish(b, cmd)
	seconds = time.Since(began).Seconds()
	if result.Status != status {
		b.Fatalf("%s %s: status %d\n%s", program, args[0], result.Status, result.Stderr)
	}
	return seconds, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// applyFleet writes apps of five objects each, with Deployments of no replicas so that the client is measured and not a node.
func applyFleet(b *testing.B, apps int, mode string) string {
	dir := b.TempDir()
	for i := range apps {
		text := strings.NewReplacer("NAME", fmt.Sprint("app-", i), "VALUE", mode).Replace(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: NAME, labels: {app: NAME}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME, labels: {app: NAME}}, data: {MODE: VALUE, REGION: north}}
---
{apiVersion: v1, kind: Secret, metadata: {name: NAME, labels: {app: NAME}}, stringData: {SALT: salt-of-NAME}}
---
{apiVersion: v1, kind: Service, metadata: {name: NAME, labels: {app: NAME}}, spec: {selector: {app: NAME}, ports: [{port: 80, targetPort: http}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, labels: {app: NAME}}
spec:
  replicas: 0
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      serviceAccountName: NAME
      containers:
      - name: app
        image: localhost/busybox:1
        ports: [{name: http, containerPort: 8080}]
        envFrom: [{configMapRef: {name: NAME}}, {secretRef: {name: NAME}}]
        resources: {requests: {cpu: 10m, memory: 16Mi}}
`)
		// kubectl takes a file that starts with a brace for JSON.
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte("---"+text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

// applyCluster starts an empty test bed that is the given round trip away, and returns its kubeconfig flag.
func applyCluster(b *testing.B, milliseconds int) string {
	bed := testkit.StartTestbed(b, "--no-node", testkit.NoAudit)
	if milliseconds == 0 {
		return "--kubeconfig=" + bed.Kubeconfig
	}
	port := strconv.Itoa(testkit.FreePort(b))
	relay := exec.Command(testkit.Program(b, "python3"), testkit.Shared(b, "bench", "delay"), port, strconv.Itoa(bed.Port), strconv.Itoa(milliseconds))
	if err := relay.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = relay.Process.Kill(); _ = relay.Wait() })
	testkit.Eventually(b, "the relay", func() bool {
		connection, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && connection.Close() == nil
	})
	config, err := os.ReadFile(bed.Kubeconfig)
	if err == nil {
		err = os.WriteFile(bed.Kubeconfig+".far", []byte(strings.ReplaceAll(string(config), ":"+strconv.Itoa(bed.Port), ":"+port)), 0o600)
	}
	if err != nil {
		b.Fatal(err)
	}
	return "--kubeconfig=" + bed.Kubeconfig + ".far"
}

// BenchmarkApply gives each tool an empty cluster of its own, so that neither pays for the controllers' work on the other's objects.
func BenchmarkApply(b *testing.B) {
	for _, size := range []struct{ apps, milliseconds int }{{1, 0}, {200, 0}, {200, 20}} {
		b.Run(fmt.Sprintf("objects=%d/rtt=%dms", 5*size.apps, size.milliseconds), func(b *testing.B) {
			fleet, changed := applyFleet(b, size.apps, "live"), applyFleet(b, size.apps, "test")
			var peer [3]float64
			b.Run("kubectl", func(b *testing.B) {
				kubectl, cluster, cache := testkit.Program(b, "kubectl"), applyCluster(b, size.milliseconds), "--cache-dir="+b.TempDir()
				applyTimed(b, 0, kubectl, "api-resources", cluster, cache)
				peer[0], _ = applyTimed(b, 0, kubectl, "apply", "--server-side", cluster, cache, "-f", fleet)
				peer[1], _ = applyTimed(b, 0, kubectl, "apply", "--server-side", cluster, cache, "-f", fleet)
				peer[2], _ = applyTimed(b, 1, kubectl, "diff", "--server-side", cluster, cache, "-f", changed)
				for i, step := range []string{"first", "unchanged", "diff"} {
					b.ReportMetric(peer[i], step+"-s")
				}
			})
			b.Run("davit", func(b *testing.B) {
				own := applyLifecycle(b, applyCluster(b, size.milliseconds), fleet, changed)
				for i, step := range []string{"first", "unchanged", "diff"} {
					b.ReportMetric(peer[i]/own[i], step+"-x")
				}
			})
		})
	}
}

// BenchmarkApplyTenTimes shows how time and memory grow.
func BenchmarkApplyTenTimes(b *testing.B) {
	applyLifecycle(b, applyCluster(b, 0), applyFleet(b, 2000, "live"), applyFleet(b, 2000, "test"))
}

func applyLifecycle(b *testing.B, cluster, fleet, changed string) (times []float64) {
	var peaks []float64
	for _, step := range []struct {
		name   string
		status int
		args   []string
	}{
		{"first", 0, []string{"apply", "--no-wait", fleet}},
		{"unchanged", 0, []string{"apply", "--no-wait", fleet}},
		{"diff", 1, []string{"diff", changed}},
		{"change", 0, []string{"apply", "--no-wait", changed}},
		{"rollback", 0, []string{"rollback", "--no-wait"}},
		{"delete", 0, []string{"delete", "--yes"}},
	} {
		seconds, megabytes := applyTimed(b, step.status, testkit.Davit(b), append(step.args, "--name=fleet", cluster)...)
		times, peaks = append(times, seconds), append(peaks, megabytes)
		b.ReportMetric(seconds, step.name+"-s")
	}
	b.ReportMetric(slices.Max(peaks), "peak-MB")
	return times
}

// BenchmarkApplyUntilReady is bound by the controller manager's rate limit.
func BenchmarkApplyUntilReady(b *testing.B) {
	fleet := applyFleet(b, 200, "live")
	var peer float64
	if kapp, err := exec.LookPath("kapp"); err == nil {
		b.Run("kapp", func(b *testing.B) {
			peer, _ = applyTimed(b, 0, kapp, "deploy", "--yes", "--app=fleet", applyCluster(b, 0), "-f", fleet)
			b.ReportMetric(peer, "ready-s")
		})
	}
	b.Run("davit", func(b *testing.B) {
		cluster := applyCluster(b, 0)
		own, _ := applyTimed(b, 0, testkit.Davit(b), "apply", "--name=fleet", cluster, fleet)
		b.ReportMetric(own, "ready-s")
		if peer > 0 {
			b.ReportMetric(peer/own, "ready-x")
		}
		status, _ := applyTimed(b, 0, testkit.Davit(b), "status", "--name=fleet", cluster)
		b.ReportMetric(status, "status-s")
	})
}
