// Package wait_test runs davit against a real cluster with a node, and checks
// how each deployment ends and what is said about it.
package wait_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/testkit"
)

// space is one test's namespace on a test bed.
type space struct {
	*testing.T
	bed       testkit.Testbed
	client    *cluster.Client
	namespace string
}

func startBed(t *testing.T, args ...string) space {
	testkit.Davit(t)
	bed := testkit.StartTestbed(t, args...)
	client, err := cluster.Connect(t.Context(), cluster.Target{Kubeconfig: bed.Kubeconfig})
	if err != nil {
		t.Fatal(err)
	}
	return space{t, bed, client, "default"}
}

// within returns a new namespace that is ready for pods.
func (s space) within(t *testing.T, namespace string) space {
	s.T, s.namespace = t, namespace
	s.put("{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}")
	testkit.Eventually(t, "the default service account", func() bool { return s.get("v1", "ServiceAccount", "default") != nil })
	return s
}

func (s space) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s space) resource(apiVersion, kind string) dynamic.ResourceInterface {
	var resource cluster.Resource
	testkit.Eventually(s.T, kind+" to be served", func() bool {
		var err error
		resource, err = s.client.Resource(s.Context(), (&metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}).GroupVersionKind())
		return err == nil
	})
	if !resource.Namespaced {
		return s.client.Dynamic.Resource(resource.GroupVersionResource)
	}
	return s.client.Dynamic.Resource(resource.GroupVersionResource).Namespace(s.namespace)
}

// put writes objects as someone other than davit would.
func (s space) put(documents ...string) {
	s.Helper()
	objects, findings := manifest.Parse("test", []byte(strings.Join(documents, "\n---\n")))
	if len(findings) > 0 {
		s.Fatal(findings)
	}
	for _, object := range objects {
		_, err := s.resource(object.APIVersion(), object.Kind()).Apply(s.Context(), object.Name(),
			&unstructured.Unstructured{Object: object.Content}, metav1.ApplyOptions{FieldManager: "operator", Force: true})
		s.must(err)
	}
}

func (s space) get(apiVersion, kind, name string) *unstructured.Unstructured {
	object, err := s.resource(apiVersion, kind).Get(s.Context(), name, metav1.GetOptions{})
	if err != nil {
		return nil
	}
	return object
}

func (s space) await(apiVersion, kind, name string) (object *unstructured.Unstructured) {
	testkit.Eventually(s.T, kind+" "+name, func() bool { object = s.get(apiVersion, kind, name); return object != nil })
	return object
}

func (s space) setStatus(apiVersion, kind, name, status string) {
	s.Helper()
	s.await(apiVersion, kind, name)
	_, err := s.resource(apiVersion, kind).Patch(s.Context(), name, types.MergePatchType, []byte(`{"status":`+status+`}`), metav1.PatchOptions{FieldManager: "operator"}, "status")
	s.must(err)
}

func (s space) file(documents ...string) string {
	path := filepath.Join(s.TempDir(), "bundle.yaml")
	s.must(os.WriteFile(path, []byte(strings.Join(documents, "\n---\n")+"\n"), 0o600))
	return path
}

// run is davit, still running or ended.
type run struct {
	*testing.T
	cmd   *exec.Cmd
	ended chan struct{}

	mutex  sync.Mutex
	output bytes.Buffer
}

func (s space) davit(args ...string) *run {
	r := &run{T: s.T, ended: make(chan struct{})}
	r.cmd = testkit.Command(s.T, append(args, "--kubeconfig", s.bed.Kubeconfig, "-n", s.namespace)...)
	r.cmd.Stdout, r.cmd.Stderr = r, r
	s.must(r.cmd.Start())
	go func() {
		_ = r.cmd.Wait() // the status is read from ProcessState
		close(r.ended)
	}()
	s.Cleanup(func() {
		r.stop()
		if s.Failed() || os.Getenv("DAVIT_TEST_SHOW") != "" {
			s.Logf("davit %s:\n%s", strings.Join(args, " "), r)
		}
	})
	return r
}

func (s space) apply(grace string, documents ...string) *run {
	return s.davit("apply", "--grace", grace, "--timeout", "4m", s.file(documents...))
}

func (r *run) Write(data []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.output.Write(data)
}

func (r *run) String() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.output.String()
}

func (r *run) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

func (r *run) stop() {
	_ = r.cmd.Process.Signal(os.Interrupt) // it may have ended
	<-r.ended
}

// says waits for output that matches.
func (r *run) says(pattern string) *run {
	r.Helper()
	wanted := regexp.MustCompile(pattern)
	testkit.Eventually(r.T, "/"+pattern+"/", func() bool { return r.hasEnded() || wanted.MatchString(r.String()) })
	if !wanted.MatchString(r.String()) {
		r.Fatalf("it ended without saying /%s/", pattern)
	}
	return r
}

func (r *run) neverSaid(pattern string) *run {
	r.Helper()
	if found := regexp.MustCompile(pattern).FindString(r.String()); found != "" {
		r.Errorf("it said %q", found)
	}
	return r
}

func (r *run) exits(status int) *run {
	r.Helper()
	<-r.ended
	if got := r.cmd.ProcessState.ExitCode(); got != status {
		r.Fatalf("exit status %d, want %d", got, status)
	}
	return r.neverSaid("timed out after")
}

// goesOn checks that it is still waiting after longer than any grace that it was given.
func (r *run) goesOn() *run {
	r.Helper()
	select {
	case <-r.ended:
		r.Fatal("it stopped waiting")
	case <-time.After(4 * time.Second):
	}
	return r
}

// clear deletes the namespace, so that its crashing pods stop loading the node.
func (s space) clear() {
	s.must(s.resource("v1", "Namespace").Delete(s.Context(), s.namespace, metav1.DeleteOptions{}))
}
