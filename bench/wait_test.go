package bench

import (
	"bufio"
	"context"
	"fmt"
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

func oneDeployment(b *testing.B, container string) string {
	return testkit.Write(b, filepath.Join(b.TempDir(), "app.yaml"), "{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {selector: {matchLabels: {app: app}}, "+
		"template: {metadata: {labels: {app: app}}, spec: {containers: [{name: main, "+container+"}]}}}}")
}

func newNamespace(b *testing.B, bed testkit.Testbed) (*cluster.Client, []string) {
	client, err := cluster.Connect(b.Context(), cluster.Target{Kubeconfig: bed.Kubeconfig})
	must(b, err)
	namespace, err := client.Typed.CoreV1().Namespaces().Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "wait-"}}, metav1.CreateOptions{})
	must(b, err)
	client.Namespace = namespace.Name
	return client, []string{"--kubeconfig", bed.Kubeconfig, "-n", namespace.Name}
}

// BenchmarkStatusOffline judges saved objects.
func BenchmarkStatusOffline(b *testing.B) {
	for _, size := range appSizes {
		b.Run(size.name, func(b *testing.B) {
			dir := writeYAML(b, b.TempDir(), size.units)
			race(b, size.runs, lenient(davit(b, "status", "--offline", dir)), floor(testkit.Davit(b), "check", dir))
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
				client, where := newNamespace(b, bed)
				known := waitUntilKnown(b, client, c.known)
				cmd := testkit.Command(b, append([]string{"apply", "--timeout", "1m", oneDeployment(b, c.container)}, where...)...)
				out, err := cmd.StdoutPipe()
				if err == nil {
					err = cmd.Start()
				}
				must(b, err)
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
		must(b, err)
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
