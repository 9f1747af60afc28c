package bench

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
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

func xosMust(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// xosServe starts the test bed without a node, and a server whose default namespace has its grant.
func xosServe(b *testing.B, args ...string) (testkit.Testbed, *cluster.Client, *testkit.Daemon) {
	bed := testkit.StartTestbed(b, "--no-node")
	client, err := cluster.Connect(b.Context(), cluster.Target{Kubeconfig: bed.Kubeconfig})
	xosMust(b, err)
	_, err = client.Typed.RbacV1().ClusterRoleBindings().Create(b.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "bench"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "davit-sync"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "default", Name: "davit-sync"}},
	}, metav1.CreateOptions{})
	xosMust(b, err)
	server := testkit.StartServe(b, append(args, "--kubeconfig", bed.Kubeconfig)...)
	server.Await(b, `"msg":"leading"`)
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
// peer is XOS's own method, one kubectl apply for each record, on at most 25 of them.
func BenchmarkXOSResourceInstances(b *testing.B) {
	for _, count := range []int{10, 100, 1000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			bed, client, server := xosServe(b)
			const kind = "KubernetesResourceInstance"
			watcher, err := client.Dynamic.Resource(xosResource(kind)).Watch(b.Context(), metav1.ListOptions{ResourceVersion: "0"})
			xosMust(b, err)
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
			xosMust(b, creating.Wait())
			server.Stop(syscall.SIGTERM)
			usage := server.ProcessState.SysUsage().(*syscall.Rusage)
			b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MB")
			b.ReportMetric((server.ProcessState.UserTime() + server.ProcessState.SystemTime()).Seconds(), "cpu-s")

			sample, began := min(count, 25), time.Now()
			for i := range sample {
				kubectl := exec.Command(testkit.Program(b, "kubectl"), "--kubeconfig", bed.Kubeconfig, "apply", "-f", "-")
				kubectl.Stdin = strings.NewReader(xosDefinition(fmt.Sprint("peer-", i)))
				xosMust(b, kubectl.Run())
			}
			b.ReportMetric(time.Since(began).Seconds()/float64(sample)/(b.Elapsed().Seconds()/float64(count)), "x-kubectl")
		})
	}
}

// BenchmarkXOSPodEvents times 1,000 pod changes, at 50 a second, from the request to a consumer of Apache Kafka.
func BenchmarkXOSPodEvents(b *testing.B) {
	const pods, changes = 250, 1000
	broker := testkit.StartKafka(b)
	_, client, _ := xosServe(b, "--kafka-brokers", broker.Address)
	xosMust(b, xosCreate(b, client, "KubernetesService", "cluster", map[string]any{"namespaces": []any{"default"}}))
	consumer, err := kgo.NewClient(kgo.SeedBrokers(broker.Address), kgo.ConsumeTopics("xos.kubernetes.pod-details"), kgo.MetadataMinAge(100*time.Millisecond), kgo.AllowAutoTopicCreation())
	xosMust(b, err)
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
	xosMust(b, change("first", 0))
	xosMust(b, consumer.PollFetches(b.Context()).Err())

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
			xosMust(b, json.Unmarshal(record.Value, &event))
			arrived[event.Name], count = append(arrived[event.Name], time.Now()), count+1
		}
	}
	b.StopTimer()
	xosMust(b, changing.Wait())
	var delays []time.Duration
	for i, at := range asked {
		delays = append(delays, arrived[fmt.Sprint("pod-", i%pods)][i/pods].Sub(at))
	}
	slices.Sort(delays)
	b.ReportMetric(delays[changes/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[changes*99/100].Seconds()*1000, "p99-ms")
}
