package xos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"davit.dev/davit/internal/testkit"
)

// realWorld is a real cluster and Apache Kafka, with servers that have only the shipped rights.
type realWorld struct {
	kube
	bed    testkit.Testbed
	broker *testkit.Kafka
	args   []string
}

func (w realWorld) shell(command string) string {
	w.Helper()
	cmd := exec.Command("sh", "-ec", command)
	cmd.Env, cmd.Dir = append(os.Environ(), "KUBECONFIG="+w.kubeconfig), testkit.Root()
	result := testkit.Finish(w.T, cmd)
	if result.Status != 0 {
		w.Fatalf("%s: %s", command, result.Output())
	}
	return strings.TrimSpace(result.Stdout)
}

func (w realWorld) kcat() map[string]string {
	result := testkit.Finish(w.T, exec.Command("kcat", "-C", "-q", "-e", "-X", "fetch.wait.max.ms=20", "-b", w.broker.Address, "-t", podTopic))
	return histories(w.T, strings.FieldsFunc(result.Stdout, func(r rune) bool { return r == '\n' }))
}

func TestOnARealClusterWithApacheKafka(t *testing.T) {
	testkit.Program(t, "kcat")
	testkit.Program(t, "kubectl")
	w := realWorld{bed: testkit.StartTestbed(t), broker: testkit.StartKafka(t)}
	w.kube = connect(t, w.bed.Kubeconfig)
	w.shell("kubectl apply -f deploy/ && kubectl -n davit-system delete deployment davit-serve")
	config, err := clientcmd.LoadFromFile(w.kubeconfig)
	w.must(err)
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &api.AuthInfo{Token: w.shell("kubectl -n davit-system create token davit-serve")}
	}
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	w.must(clientcmd.WriteToFile(*config, kubeconfig))
	w.args = []string{"--kubeconfig", kubeconfig, "--kafka-brokers", w.broker.Address}
	leader := testkit.StartServe(t, w.args...)

	w.statusGivesTheCommand()
	w.podReadsItsMounts()
	w.nothingIsLost(leader)
}

func (w realWorld) statusGivesTheCommand() {
	w.record("TrustDomain storm", "{}")
	w.record("KubernetesResourceInstance quota", definition("{apiVersion: v1, kind: LimitRange, metadata: {name: none}, spec: {limits: []}}"))
	for _, record := range []string{"TrustDomain storm", "KubernetesResourceInstance quota"} {
		_, command, _ := strings.Cut(w.status(record, "2 forbidden: .*"), "grant it with: ")
		w.shell(command)
		w.status(record, "1 OK")
	}
}

func (w realWorld) podReadsItsMounts() {
	example, err := os.ReadFile(filepath.Join(testkit.Root(), "examples", "xos", "web.yaml"))
	w.must(err)
	withTag := func(tag string) string {
		return writeFile(w.T, "web.yaml", strings.Replace(string(example), `{name: busybox, tag: "1.37"}`, `{name: localhost/busybox, tag: "`+tag+`"}`, 1))
	}
	for _, tag := range []string{"1", "2"} {
		w.mustRun("apply", "--name", "web", withTag(tag))
		w.expect("pods demo/web-1", "{.spec.containers[0].image} {.status.containerStatuses[0].ready}", "localhost/busybox:"+tag+" true")
		if got := w.shell("kubectl -n demo exec web-1 -- cat /www/index.html /etc/password"); got != "helloopen-sesame" {
			w.Errorf("the pod read %q", got)
		}
	}
	w.await("endpointslices.discovery.k8s.io demo/", "{.items[*].endpoints[*].addresses[0]}", w.show("KubernetesServiceInstance web-1", "{.status.pod_ip}"))
	w.writesNothingAtRest()

	w.record("Image absent", "{name: localhost/absent, tag: '1'}")
	w.record("KubernetesServiceInstance broken", "{slice: web, image: absent}")
	w.status("KubernetesServiceInstance broken", "[02] Pod demo/broken: .*localhost/absent.*")
	w.record("KubernetesSecretVolumeMount broken", "{service_instance: broken, secret: login, mount_path: /login}")
	w.record("KubernetesServiceInstance broken", "{slice: web, image: busybox, command: [sh, -c, 'echo bad password $(cat /login/password); exit 3']}")
	if status := w.status("KubernetesServiceInstance broken", "[02] Pod demo/broken: .*bad password.*"); strings.Contains(status, "sesame") {
		w.Error(status)
	}
	w.delete("KubernetesServiceInstance broken", "KubernetesServiceInstance web-1")
	w.gone("KubernetesServiceInstance web-1")
	eventually(w.T, func() error {
		// A pod that stops may lose its address before it goes.
		return lacks(strings.ReplaceAll(w.kcat()["web-1"], "updated updated", "updated"), "created updated deleted created updated deleted")
	})
}

func (w realWorld) writesNothingAtRest() {
	writes := func() (count int) {
		log, err := os.ReadFile(w.bed.AuditLog)
		w.must(err)
		for line := range strings.Lines(string(log)) {
			isRead := strings.Contains(line, `"verb":"get"`) || strings.Contains(line, `"verb":"list"`) || strings.Contains(line, `"verb":"watch"`)
			if strings.Contains(line, `"username":"system:serviceaccount:davit-system:davit-serve"`) && !isRead && !strings.Contains(line, `"resource":"leases"`) {
				count++
			}
		}
		return count
	}
	eventually(w.T, func() error {
		before := writes()
		if time.Sleep(3 * time.Second); before == 0 || writes() != before {
			return fmt.Errorf("%d writes, and then %d", before, writes())
		}
		return nil
	})
}

// nothingIsLost makes 1,000 changes to 250 pods, while servers and the broker come and go.
func (w realWorld) nothingIsLost(leader *testkit.Daemon) {
	const pods = 250
	w.namespace("storm")
	w.record("KubernetesService storm", "{namespaces: [storm]}")
	w.pod("storm/canary")
	eventually(w.T, func() error { return lacks(w.kcat()["canary"], "created") })
	standby := testkit.StartServe(w.T, w.args...)
	upsets := map[int]func(){
		100: func() { leader.Stop(syscall.SIGKILL) },
		300: func() { standby.Await(w.T, `"msg":"leading"`) },
		450: w.broker.Stop,
		600: func() {
			leader, standby = standby, testkit.StartServe(w.T, w.args...)
			if status := leader.Stop(syscall.SIGTERM); status != 0 {
				w.Errorf("exit status %d", status)
			}
		},
		750: func() { w.broker.Start(w.T) },
	}
	// Five pods at a time go through their lives, so that each upset finds some in every phase.
	for change := range 4 * pods {
		if upset := upsets[change]; upset != nil {
			upset()
		}
		switch name, step := fmt.Sprintf("storm/pod-%d", change/20*5+change%5), change%20/5; step {
		case 0:
			w.pod(name)
		case 3:
			w.delete("pods " + name)
		default:
			w.patch("pods "+name, fmt.Sprintf("{metadata: {labels: {step: '%d'}}}", step))
		}
	}
	eventually(w.T, func() error {
		got := w.kcat()
		for i := range pods {
			if history := got[fmt.Sprint("pod-", i)]; history != "created updated:1 updated:2 deleted" {
				return fmt.Errorf("pod-%d: %s", i, history)
			}
		}
		return nil
	})
	w.await("KubernetesServiceInstance default/", "{.items[*].spec.name}", "canary")
}

func TestShippedManifestsPassAStrictCheck(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"deploy", "examples/xos"} {
		if result := testkit.Run(t, "check", "--strict", filepath.Join(testkit.Root(), path)); result.Status != 0 {
			t.Errorf("%s: %s", path, result.Output())
		}
	}
}
