package bench

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/testkit"
)

func waitBundle(b *testing.B, count, replicas int, container string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}}, "+
			"template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, %[3]s}]}}}}\n", fmt.Sprint("app-", i), replicas, container)
	}
	path := filepath.Join(b.TempDir(), "bundle.yaml")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

func waitNamespace(b *testing.B, bed testkit.Testbed) (*cluster.Client, []string) {
	client, err := cluster.Connect(b.Context(), cluster.Target{Kubeconfig: bed.Kubeconfig})
	if err != nil {
		b.Fatal(err)
	}
	namespace, err := client.Typed.CoreV1().Namespaces().Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "wait-"}}, metav1.CreateOptions{})
	if err != nil {
		b.Fatal(err)
	}
	client.Namespace = namespace.Name
	return client, []string{"--kubeconfig", bed.Kubeconfig, "-n", namespace.Name}
}

func waitTimed(b *testing.B, cmd *exec.Cmd) float64 {
	began := time.Now()
	if result := testkit.Finish(b, cmd); result.Status != 0 {
		b.Fatalf("%v: %s", cmd.Args, result.Output())
	}
	return time.Since(began).Seconds()
}

// BenchmarkWaitStatus confirms that a release's Deployments are ready, beside kubectl's two ways of doing so.
func BenchmarkWaitStatus(b *testing.B) {
	bed := testkit.StartTestbed(b, "--no-node")
	for _, count := range []int{1, 12, 100} {
		_, where := waitNamespace(b, bed)
		bundle := waitBundle(b, count, 0, "image: localhost/busybox:1")
		waitTimed(b, testkit.Command(b, append([]string{"apply", "--name", "r", bundle}, where...)...))
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			kubectl := append([]string{"--cache-dir", b.TempDir(), "-f", bundle}, where...)
			waitTimed(b, exec.Command("kubectl", append([]string{"get"}, kubectl...)...)) // fills its cache of kinds
			var ours, wait, rollout float64
			for b.Loop() {
				ours += waitTimed(b, testkit.Command(b, append([]string{"status", "--name", "r"}, where...)...))
				wait += waitTimed(b, exec.Command("kubectl", append([]string{"wait", "--for=condition=Available"}, kubectl...)...))
				rollout += waitTimed(b, exec.Command("kubectl", append([]string{"rollout", "status"}, kubectl...)...))
			}
			b.ReportMetric(ours/float64(b.N), "davit-s")
			b.ReportMetric(wait/ours, "x-kubectl-wait")
			b.ReportMetric(rollout/ours, "x-kubectl-rollout")
		})
	}
}

// BenchmarkWaitCause measures from the cluster first showing a cause, on a watch of its own, to davit printing it.
func BenchmarkWaitCause(b *testing.B) {
	bed := testkit.StartTestbed(b)
	const busybox = "image: localhost/busybox:1, "
	for name, c := range map[string]struct{ container, known, printed string }{
		"scheduling": {busybox + "resources: {requests: {cpu: '900'}}", "Insufficient cpu", "Insufficient cpu"},
		"pull":       {"image: '127.0.0.1:1/absent:1'", "connection refused", "connection refused"},
		"probe":      {busybox + "readinessProbe: {tcpSocket: {port: 1}, periodSeconds: 1}", "probe failed", "probe failed"},
		"crash-log":  {busybox + "command: [sh, -c, 'echo last words; exit 3']", "ExitCode:3", "| last words"},
	} {
		b.Run(name, func(b *testing.B) {
			var delay time.Duration
			for b.Loop() {
				client, where := waitNamespace(b, bed)
				known := waitUntilKnown(b, client, c.known)
				cmd := testkit.Command(b, append([]string{"apply", "--timeout", "1m", waitBundle(b, 1, 1, c.container)}, where...)...)
				out, err := cmd.StdoutPipe()
				if err == nil {
					err = cmd.Start()
				}
				if err != nil {
					b.Fatal(err)
				}
				var printed time.Time
				for lines := bufio.NewScanner(out); printed.IsZero() && lines.Scan(); {
					if strings.Contains(lines.Text(), c.printed) {
						printed = time.Now()
					}
				}
				_, _ = cmd.Process.Kill(), cmd.Wait()
				if printed.IsZero() {
					b.Fatal("the cause was never printed")
				}
				delay += max(0, printed.Sub(<-known))
			}
			b.ReportMetric(delay.Seconds()/float64(b.N), "s-to-cause")
		})
	}
}

// waitUntilKnown tells when a pod or an event first holds some text.
func waitUntilKnown(b *testing.B, client *cluster.Client, text string) <-chan time.Time {
	known, core := make(chan time.Time, 2), client.Typed.CoreV1()
	for _, open := range []func(context.Context, metav1.ListOptions) (watch.Interface, error){core.Pods(client.Namespace).Watch, core.Events(client.Namespace).Watch} {
		stream, err := open(b.Context(), metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			b.Fatal(err)
		}
		go func() {
			defer stream.Stop()
			for event := range stream.ResultChan() {
				if strings.Contains(fmt.Sprint(event.Object), text) {
					known <- time.Now()
					return
				}
			}
		}()
	}
	return known
}
