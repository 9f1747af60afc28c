package bench

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/testkit"
)

// xosServe starts the test bed without a node, and a server whose default namespace has its grant.
func xosServe(b *testing.B, args ...string) (testkit.Testbed, *cluster.Client, *testkit.Daemon) {
	bed := testkit.StartTestbed(b, "--no-node", testkit.NoAudit)
	client, err := cluster.Connect(b.Context(), cluster.Target{Kubeconfig: bed.Kubeconfig})
	must(b, err)
	_, err = client.Typed.RbacV1().ClusterRoleBindings().Create(b.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "bench"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "davit-sync"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "default", Name: "davit-sync"}},
	}, metav1.CreateOptions{})
	must(b, err)
	server := testkit.StartServe(b, append(args, "--kubeconfig", bed.Kubeconfig)...)
	server.Await(b, `"msg":"leading"`)
	// The API server delays each create by two seconds while the kind's CRD is new.
	time.Sleep(5 * time.Second)
	return bed, client, server
}

func xosResource(kind string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "xos.davit.dev", Version: "v1", Resource: strings.ToLower(kind) + "s"}
}

func xosCreate(b *testing.B, client *cluster.Client, kind, name string, spec map[string]any) error {
	record := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "xos.davit.dev/v1", "kind": kind, "metadata": map[string]any{"name": name}, "spec": spec}}
	_, err := client.Dynamic.Resource(xosResource(kind)).Namespace("default").Create(b.Context(), record, metav1.CreateOptions{})
	return err
}

func xosDefinition(name string) string {
	return strings.ReplaceAll(`apiVersion: v1
kind: ServiceAccount
metadata: {name: NAME}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: NAME}
data: {mode: fast}
---
apiVersion: v1
kind: Secret
metadata: {name: NAME}
stringData: {token: not-a-real-token}
---
apiVersion: v1
kind: Service
metadata: {name: NAME}
spec: {selector: {app: NAME}, ports: [{port: 80}]}
`, "NAME", name)
}

// BenchmarkXOSResourceInstances times records from the first one's creation until all are Ready. The
// peer is XOS's own method, one kubectl apply for each record, timed on at most 25 of them.
func BenchmarkXOSResourceInstances(b *testing.B) {
	for _, size := range sizes(10, 100) {
		b.Run(size.name, func(b *testing.B) {
			count := size.units
			bed, client, server := xosServe(b)
			const kind = "KubernetesResourceInstance"
			watcher, err := client.Dynamic.Resource(xosResource(kind)).Watch(b.Context(), metav1.ListOptions{ResourceVersion: "0"})
			must(b, err)
			defer watcher.Stop()

			b.ResetTimer()
			var creating errgroup.Group
			for worker := range 4 {
				creating.Go(func() (err error) {
					for i := worker; i < count && err == nil; i += 4 {
						name := fmt.Sprint("app-", i)
						err = xosCreate(b, client, kind, name, map[string]any{"resource_definition": xosDefinition(name)})
					}
					return err
				})
			}
			for ready := map[string]bool{}; len(ready) < count; {
				record, ok := (<-watcher.ResultChan()).Object.(*unstructured.Unstructured)
				if !ok {
					b.Fatal("the watch of records ended")
				}
				switch code, _, _ := unstructured.NestedInt64(record.Object, "status", "backend_code"); code {
				case 1:
					ready[record.GetName()] = true
				case 2:
					b.Fatal(record.Object["status"])
				}
			}
			b.StopTimer()
			must(b, creating.Wait())
			server.Stop(syscall.SIGTERM)

			sample, cache, began := min(count, 25), b.TempDir(), time.Now()
			for i := range sample {
				kubectl := exec.Command(testkit.Program(b, "kubectl"), "--kubeconfig", bed.Kubeconfig, "--cache-dir", cache, "apply", "-f", "-")
				kubectl.Stdin = strings.NewReader(xosDefinition(fmt.Sprint("peer-", i)))
				must(b, kubectl.Run())
			}
			costs{
				"davit":   {{b.Elapsed().Seconds(), peakMegabytes(server.Cmd)}},
				"kubectl": {{seconds: time.Since(began).Seconds() * float64(count) / float64(sample)}},
			}.report(b)
		})
	}
}

// BenchmarkXOSPodEvents times 1,000 pod changes, at 50 a second, from the request to a consumer of Apache Kafka.
func BenchmarkXOSPodEvents(b *testing.B) {
	const pods, changes = 250, 1000
	broker := testkit.StartKafka(b)
	_, client, _ := xosServe(b, "--kafka-brokers", broker.Address)
	must(b, xosCreate(b, client, "KubernetesService", "cluster", map[string]any{"namespaces": []any{"default"}}))
	consumer, err := kgo.NewClient(kgo.SeedBrokers(broker.Address), kgo.ConsumeTopics("xos.kubernetes.pod-details"), kgo.MetadataMinAge(100*time.Millisecond), kgo.AllowAutoTopicCreation())
	must(b, err)
	defer consumer.Close()

	api := client.Typed.CoreV1().Pods("default")
	change := func(name string, step int) (err error) {
		switch step {
		case 0:
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "c", Image: "app:1"}}}}
			_, err = api.Create(b.Context(), pod, metav1.CreateOptions{})
		case 3:
			err = api.Delete(b.Context(), name, metav1.DeleteOptions{})
		default:
			_, err = api.Patch(b.Context(), name, types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{"step":"%d"}}}`, step), metav1.PatchOptions{})
		}
		return err
	}
	// The first event waits for the topic to be made.
	must(b, change("first", 0))
	must(b, consumer.PollFetches(b.Context()).Err())

	b.ResetTimer()
	var asked [changes]time.Time
	var changing errgroup.Group
	changing.Go(func() (err error) {
		pace := time.NewTicker(20 * time.Millisecond)
		defer pace.Stop()
		for i := 0; i < changes && err == nil; i++ {
			<-pace.C
			asked[i] = time.Now()
			err = change(fmt.Sprint("pod-", i%pods), i/pods)
		}
		return err
	})
	arrived := map[string][]time.Time{}
	for count := 0; count < changes; {
		for _, record := range consumer.PollFetches(b.Context()).Records() {
			var event struct{ Name string }
			must(b, json.Unmarshal(record.Value, &event))
			arrived[event.Name], count = append(arrived[event.Name], time.Now()), count+1
		}
	}
	b.StopTimer()
	must(b, changing.Wait())
	var delays []time.Duration
	for i, at := range asked {
		delays = append(delays, arrived[fmt.Sprint("pod-", i%pods)][i/pods].Sub(at))
	}
	slices.Sort(delays)
	b.ReportMetric(delays[changes/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[changes*99/100].Seconds()*1000, "p99-ms")
}
