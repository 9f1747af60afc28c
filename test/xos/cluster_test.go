// Package xos tests davit serve and the XOS records through the built program.
package xos

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/internal/testkit"
)

const patience = 2 * time.Minute

var patchOptions = metav1.PatchOptions{FieldManager: "someone-else"}

// kube is an administrator's client. It names an object as "RESOURCE [NAMESPACE/]NAME",
// where a resource that starts with a capital is a kind of XOS record.
type kube struct {
	*testing.T
	kubeconfig string
	client     dynamic.Interface
}

func connect(t *testing.T, kubeconfig string) kube {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	config.QPS = -1
	return kube{t, kubeconfig, dynamic.NewForConfigOrDie(config)}
}

func (k kube) run(name string, test func(kube)) {
	k.Run(name, func(t *testing.T) {
		t.Parallel()
		test(kube{t, k.kubeconfig, k.client})
	})
}

func (k kube) must(err error) {
	k.Helper()
	if err != nil {
		k.Fatal(err)
	}
}

func (k kube) api(ref string) (dynamic.ResourceInterface, string) {
	kind, name, _ := strings.Cut(ref, " ")
	resource := schema.ParseGroupResource(kind).WithVersion("v1")
	namespace, rest, namespaced := strings.Cut(name, "/")
	if namespaced {
		name = rest
	} else {
		namespace = ""
	}
	if kind[0] < 'a' {
		resource.Group, resource.Resource = "xos.davit.dev", strings.ToLower(kind)+"s"
		if !namespaced {
			namespace = "default"
		}
	}
	return k.client.Resource(resource).Namespace(namespace), name
}

// record creates a record, or replaces its spec.
func (k kube) record(ref, spec string) {
	k.Helper()
	kind, _, _ := strings.Cut(ref, " ")
	k.put(ref, fmt.Sprintf("{apiVersion: xos.davit.dev/v1, kind: %s, spec: %s}", kind, spec))
}

func (k kube) put(ref, content string) {
	k.Helper()
	api, name := k.api(ref)
	object := &unstructured.Unstructured{}
	k.must(yaml.Unmarshal([]byte(content), &object.Object))
	object.SetName(name)
	_, err := api.Apply(context.Background(), name, object, metav1.ApplyOptions{FieldManager: "test", Force: true})
	k.must(err)
}

func (k kube) namespace(name string) {
	k.Helper()
	k.put("namespaces "+name, "{apiVersion: v1, kind: Namespace}")
	k.put("serviceaccounts "+name+"/default", "{apiVersion: v1, kind: ServiceAccount}")
}

// pod makes one that no node takes, so that only the test changes it.
func (k kube) pod(ref string) {
	k.Helper()
	k.put("pods "+ref, "{apiVersion: v1, kind: Pod, spec: {schedulerName: none, containers: [{name: c, image: 'registry.example:5000/app:v1'}]}}")
}

func (k kube) patch(ref, patch string, subresource ...string) {
	k.Helper()
	api, name := k.api(ref)
	body, err := yaml.YAMLToJSON([]byte(patch))
	k.must(err)
	_, err = api.Patch(context.Background(), name, types.MergePatchType, body, patchOptions, subresource...)
	k.must(err)
}

func (k kube) delete(refs ...string) {
	k.Helper()
	for _, ref := range refs {
		api, name := k.api(ref)
		k.must(api.Delete(context.Background(), name, metav1.DeleteOptions{}))
	}
}

// show fills in a JSONPath template. A ref without a name lists, and a missing object is "absent".
func (k kube) show(ref, template string) string {
	k.Helper()
	api, name := k.api(ref)
	var found interface{ UnstructuredContent() map[string]any }
	var err error
	if name == "" {
		found, err = api.List(context.Background(), metav1.ListOptions{})
	} else {
		found, err = api.Get(context.Background(), name, metav1.GetOptions{})
	}
	if apierrors.IsNotFound(err) {
		return "absent"
	}
	k.must(err)
	path := jsonpath.New("").AllowMissingKeys(true)
	k.must(path.Parse(template))
	var out strings.Builder
	k.must(path.Execute(&out, found.UnstructuredContent()))
	return out.String()
}

// await waits until the template matches a pattern from end to end, and returns it.
func (k kube) await(ref, template, pattern string) (got string) {
	k.Helper()
	eventually(k.T, func() error {
		if got = k.show(ref, template); !regexp.MustCompile("(?s)^(" + pattern + ")$").MatchString(got) {
			return fmt.Errorf("%s: %s is %q, want %s", ref, template, got, pattern)
		}
		return nil
	})
	return got
}

func (k kube) expect(ref, template, want string) {
	k.Helper()
	if got := k.show(ref, template); got != want {
		k.Fatalf("%s: %s is %q, want %q", ref, template, got, want)
	}
}

// status waits for "CODE STATUS" to describe the record's present generation.
func (k kube) status(ref, pattern string) string {
	k.Helper()
	generation := k.show(ref, "{.metadata.generation}")
	return k.await(ref, `{.status.conditions[?(@.type=="Ready")].observedGeneration} {.status.backend_code} {.status.backend_status}`, generation+" "+pattern)
}

func (k kube) gone(refs ...string) {
	k.Helper()
	for _, ref := range refs {
		k.await(ref, "{.status}", "absent")
	}
}

func (k kube) davit(args ...string) testkit.Result {
	k.Helper()
	return testkit.Run(k.T, append(args, "--kubeconfig", k.kubeconfig)...)
}

func (k kube) mustRun(args ...string) {
	k.Helper()
	if result := k.davit(args...); result.Status != 0 {
		k.Fatalf("davit %v: %s", args, result.Output())
	}
}

// grant gives a namespace's records the shipped role, cluster-wide.
func (k kube) grant(namespace string) {
	k.Helper()
	k.put("clusterrolebindings.rbac.authorization.k8s.io sync-"+namespace, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding,
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: davit-sync},
  subjects: [{kind: ServiceAccount, name: davit-sync, namespace: `+namespace+`}]}`)
}

func eventually(t *testing.T, condition func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if err := condition(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// definition is the spec of a resource instance.
func definition(documents ...string) string {
	spec, _ := json.Marshal(map[string]any{"resource_definition": "---\n" + strings.Join(documents, "\n---\n")})
	return string(spec)
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func differs(got string, unwanted ...string) error {
	if slices.Contains(unwanted, got) {
		return fmt.Errorf("still %s", got)
	}
	return nil
}
