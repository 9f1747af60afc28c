package release_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/testkit"
)

// place is one namespace of a cluster, for one test.
type place struct {
	*testing.T
	kubeconfig, namespace string
	client                *cluster.Client
}

func newPlace(t *testing.T, kubeconfig, namespace string) place {
	p := place{t, kubeconfig, namespace, connect(t, kubeconfig)}
	createNamespace(t, p.client, namespace)
	return p
}

func (p place) command(args ...string) *exec.Cmd {
	return testkit.Command(p, append(args, "--kubeconfig", p.kubeconfig, "-n", p.namespace)...)
}

// davit runs a command that must end with the given status.
func (p place) davit(status int, args ...string) testkit.Result {
	p.Helper()
	result := testkit.Finish(p, p.command(args...))
	if result.Status != status {
		p.Fatalf("davit %s: status %d, want %d\n%s", strings.Join(args, " "), result.Status, status, result.Output())
	}
	return result
}

// tool runs kubectl or helm, which must succeed.
func (p place) tool(name string, args ...string) string {
	p.Helper()
	result := testkit.Finish(p, exec.Command(testkit.Program(p, name), append(args, "--kubeconfig", p.kubeconfig, "-n", p.namespace)...))
	if result.Status != 0 {
		p.Fatalf("%s %s: %s", name, strings.Join(args, " "), result.Output())
	}
	return result.Stdout
}

func (p place) file(content string) string {
	path := filepath.Join(p.TempDir(), "bundle.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		p.Fatal(err)
	}
	return path
}

func (p place) expect(text string, wanted ...string) {
	p.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			p.Errorf("no %q in:\n%s", want, text)
		}
	}
}

// configMaps gives the UID and the value of each that a test's bundle made.
func (p place) configMaps() (uids, values map[string]string) {
	p.Helper()
	list, err := p.client.Typed.CoreV1().ConfigMaps(p.namespace).List(context.Background(), metav1.ListOptions{FieldSelector: "metadata.name!=kube-root-ca.crt"})
	if err != nil {
		p.Fatal(err)
	}
	uids, values = map[string]string{}, map[string]string{}
	for _, item := range list.Items {
		uids[item.Name], values[item.Name] = string(item.UID), item.Data["value"]
	}
	return uids, values
}

// configMapBundle has the ConfigMaps PREFIX0 to PREFIX(count-1).
func configMapBundle(prefix string, count int, value string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s%d}, data: {value: %q}}\n", prefix, i, value)
	}
	return text.String()
}
