package sandbox_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"

	"davit.dev/davit/api/orchestration"
	"davit.dev/davit/api/runtime"
	"davit.dev/davit/internal/testkit"
)

func TestRehearsalScripts(t *testing.T) {
	t.Parallel()
	testkit.Scripts(t, testscript.Params{Dir: "testdata"})
}

// rehearse returns the last event of each object, by label.
func rehearse(t *testing.T, paths ...string) map[string]*orchestration.Event {
	t.Helper()
	tmp := t.TempDir()
	result := testkit.Finish(t, command(t, tmp, append([]string{"apply", "--sandbox", "-o", "json"}, paths...)...))
	if result.Status != 0 {
		t.Fatalf("status %d: %s", result.Status, result.Stderr)
	}
	contains(t, result.Stderr, "no container ran")
	must(t, checkEmpty(tmp))
	last := map[string]*orchestration.Event{}
	for _, event := range parseEvents(t, result.Stdout) {
		last[event.GetResourceLabel()] = event
	}
	for label, event := range last {
		if event.GetStage() != orchestration.Event_DONE || event.GetReady() != orchestration.Event_READY {
			t.Errorf("%s ended as %v", label, event)
		}
	}
	return last
}

func parseEvents(t *testing.T, lines string) (events []*orchestration.Event) {
	t.Helper()
	for line := range strings.Lines(lines) {
		event := &orchestration.Event{}
		must(t, protojson.Unmarshal([]byte(line), event))
		events = append(events, event)
	}
	return events
}

func TestMicroservicesDemoBecomesReady(t *testing.T) {
	t.Parallel()
	last := rehearse(t, testkit.Shared(t, "corpus", "apps", "microservices-demo"))
	if len(last) != 35 {
		t.Errorf("%d objects, want 35", len(last))
	}
	contains(t, string(last["Deployment default/frontend"].GetImplMetadata()), `"readyReplicas":1`)
}

func TestKubePrometheusAppliesInOneRun(t *testing.T) {
	t.Parallel()
	last := rehearse(t, testkit.Shared(t, "corpus", "apps", "kube-prometheus"), testkit.Shared(t, "corpus", "operators", "prometheus-operator", "crds"))
	if len(last) != 131 {
		t.Errorf("%d objects, want 131", len(last))
	}
	contains(t, fmt.Sprint(last["Prometheus monitoring/k8s"].GetWaitStatus()), "accepted")
}

func TestRehearsalLeavesTheUsersClusterAlone(t *testing.T) {
	t.Parallel()
	cluster, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	called := make(chan bool)
	go func() {
		_, err := cluster.Accept()
		called <- err == nil
	}()
	kubeconfig := filepath.Join(t.TempDir(), "config")
	content := fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: mine, contexts: [{name: mine, context: {cluster: mine}}],
  clusters: [{name: mine, cluster: {server: "http://%s"}}]}`, cluster.Addr())
	must(t, os.WriteFile(kubeconfig, []byte(content), 0o600))

	cmd := command(t, t.TempDir(), "apply", "--sandbox", filepath.Join(testkit.Root(), "examples", "shop"))
	cmd.Env = append(cmd.Env, "KUBECONFIG="+kubeconfig)
	contains(t, testkit.Finish(t, cmd).Output(), "ready Deployment shop/storefront", "ready StatefulSet shop/stock", "ready Job shop/fill-shelves", "all ready")
	must(t, cluster.Close())
	if after, _ := os.ReadFile(kubeconfig); <-called || string(after) != content {
		t.Error("the rehearsal touched the user's cluster or kubeconfig")
	}
}

func TestEventsFillEveryField(t *testing.T) {
	t.Parallel()
	kubeconfig := testkit.StartSandbox(t, "--bare")
	const account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: x}}\n"
	first := testkit.Command(t, "apply", "--kubeconfig", kubeconfig, "-")
	first.Stdin = strings.NewReader(account)
	contains(t, testkit.Finish(t, first).Stderr, "all ready")

	var stdout strings.Builder
	second := testkit.Command(t, "apply", "--kubeconfig", kubeconfig, "--grace", "3s", "-o", "json", "-")
	second.Stdin, second.Stdout = strings.NewReader(account+"---\n"+
		"{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: {nodeName: elsewhere, containers: [{name: app, image: x}]}}"), &stdout
	background(t, second)
	a := connect(t, kubeconfig)
	a.await(t, "/api/v1/namespaces/default/pods/x", `"uid"`)
	a.apply(t, "/api/v1/namespaces/default/pods/x/status", `{apiVersion: v1, kind: Pod, metadata: {name: x}, status: {phase: Running, containerStatuses: [{name: app,
  image: x, imageID: x, ready: false, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 3, reason: Error}}}]}}`)
	if _ = second.Wait(); second.ProcessState.ExitCode() != 1 {
		t.Errorf("a crashing pod gave status %d", second.ProcessState.ExitCode())
	}

	filled := map[protoreflect.Name]bool{}
	failure := &runtime.ContainerWaitStatus{}
	for _, event := range parseEvents(t, stdout.String()) {
		for field := range event.ProtoReflect().Range {
			filled[field.Name()] = true
		}
		for _, status := range event.GetWaitStatus() {
			if event.GetStage() == orchestration.Event_FAILED && event.GetReady() == orchestration.Event_NOT_READY && status.GetOpaque() != nil {
				must(t, status.GetOpaque().UnmarshalTo(failure))
			}
		}
	}
	if len(filled) != 11 {
		t.Errorf("only these fields were filled: %v", filled)
	}
	if containers := failure.GetContainers(); len(containers) != 1 || containers[0].GetStatus().GetWaitingReason() != "CrashLoopBackOff" {
		t.Errorf("the failure's containers are %v in\n%s", containers, &stdout)
	}
}
