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

// applyTimed runs a command that must end with the given status, and returns its seconds and peak megabytes.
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

// applyFleets writes apps of five objects each, like those of the shared workload `fleet`, which has 200,
// and the same again with every ConfigMap changed.
func applyFleets(b *testing.B, apps int) (fleet, changed string) {
	app, err := os.ReadFile(filepath.Join(checkWorkloads(b), "fleet", "000.yaml"))
	if err != nil {
		b.Fatal(err)
	}
	fleet, changed = b.TempDir(), b.TempDir()
	for i := range apps {
		text := strings.ReplaceAll(string(app), "app-0", fmt.Sprint("app-", i))
		checkWrite(b, filepath.Join(fleet, fmt.Sprint(i, ".yaml")), text)
		checkWrite(b, filepath.Join(changed, fmt.Sprint(i, ".yaml")), strings.ReplaceAll(text, "MODE: live", "MODE: test"))
	}
	return fleet, changed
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
			fleet, changed := applyFleets(b, size.apps)
			var peer [3]float64
			b.Run("kubectl", func(b *testing.B) {
				kubectl, cluster, cache := testkit.Program(b, "kubectl"), applyCluster(b, size.milliseconds), "--cache-dir="+b.TempDir()
				// kubectl at its fastest: discovery is cached, and it validates nothing.
				applyTimed(b, 0, kubectl, "api-resources", cluster, cache)
				peer[0], _ = applyTimed(b, 0, kubectl, "apply", "--server-side", "--validate=false", cluster, cache, "-f", fleet)
				peer[1], _ = applyTimed(b, 0, kubectl, "apply", "--server-side", "--validate=false", cluster, cache, "-f", fleet)
				peer[2], _ = applyTimed(b, 1, kubectl, "diff", "--server-side", "--concurrency=32", cluster, cache, "-f", changed)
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
	fleet, changed := applyFleets(b, 2000)
	applyLifecycle(b, applyCluster(b, 0), fleet, changed)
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
	fleet, _ := applyFleets(b, 200)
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
