package xos

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"davit.dev/davit/internal/testkit"
)

const podTopic, orchestrationTopic = "xos.kubernetes.pod-details", "xos.kubernetes.orchestration-events"

type podEvent struct {
	Status, Name, Namespace, UID string
	Labels                       map[string]string
	ID                           int64  `json:"kubernetesserviceinstance_id"`
	EventID                      string `json:"event_id"`
	AfterGap                     bool   `json:"after_gap"`
}

// histories gives each pod name's events, without duplicates, as in "created updated:2 deleted".
func histories(t *testing.T, values []string) map[string]string {
	t.Helper()
	byName, seen := map[string]string{}, map[string]bool{}
	for _, value := range values {
		var event podEvent
		if err := json.Unmarshal([]byte(value), &event); err != nil {
			t.Fatal(err, value)
		}
		if !seen[event.EventID] {
			step := strings.TrimSuffix(event.Status+":"+event.Labels["step"], ":")
			if event.AfterGap {
				step += "(gap)"
			}
			seen[event.EventID], byName[event.Name] = true, strings.TrimSpace(byName[event.Name]+" "+step)
		}
	}
	return byName
}

// consume returns a function that gives a topic's values so far.
func consume(t *testing.T, topic string, options ...kgo.Opt) func() []string {
	client, err := kgo.NewClient(append(options, kgo.ConsumeTopics(topic))...)
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	var values []string
	var polling sync.WaitGroup
	polling.Go(func() {
		for t.Context().Err() == nil {
			for _, record := range client.PollFetches(t.Context()).Records() {
				mu.Lock()
				values = append(values, string(record.Value))
				mu.Unlock()
			}
		}
	})
	t.Cleanup(func() { polling.Wait(); client.Close() })
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(values)
	}
}

func TestDurableServerWithASecuredBroker(t *testing.T) {
	t.Parallel()
	// Only for its certificate, which is good for loopback.
	https := httptest.NewTLSServer(nil)
	https.Close()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, podTopic, orchestrationTopic), kfake.TLS(https.TLS),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "davit", marker+" kafka"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	var down atomic.Bool
	broker.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		return nil, context.Canceled, down.Load()
	})
	reader := []kgo.Opt{
		kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DialTLSConfig(https.Client().Transport.(*http.Transport).TLSClientConfig),
		kgo.SASL(scram.Auth{User: "davit", Pass: marker + " kafka"}.AsSha512Mechanism()),
	}
	pods, orchestration := consume(t, podTopic, reader...), consume(t, orchestrationTopic, reader...)
	awaitHistory := func(name, want string) {
		t.Helper()
		eventually(t, func() error {
			if got := histories(t, pods())[name]; got != want {
				return fmt.Errorf("%s: %q, want %q", name, got, want)
			}
			return nil
		})
	}

	state, health, metrics := filepath.Join(t.TempDir(), "state"), loopback(t), loopback(t)
	args := []string{
		"--log-level", "debug", "--state", state, "--health-address", health, "--metrics-address", metrics, "--kafka-brokers", broker.ListenAddrs()[0],
		"--kafka-ca-file", writeFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: https.Certificate().Raw}))),
		"--kafka-sasl-user", "davit", "--kafka-sasl-password-file", writeFile(t, "password", marker+" kafka\n"),
	}
	server := testkit.StartServe(t, args...)
	k := connect(t, filepath.Join(state, "kubeconfig"))
	k.namespace("watched")
	k.record("KubernetesService cluster", "{namespaces: [watched]}")
	k.pod("watched/first")
	awaitHistory("first", "created")
	k.patch("pods watched/first", "{status: {podIP: 'fd00::1', podIPs: [{ip: 'fd00::1'}]}}", "status")
	awaitHistory("first", "created updated")
	const instances = "KubernetesServiceInstance default/"
	k.await(instances, "{.items[*].status.pod_ip}", "fd00::1")
	uid, version := k.show("pods watched/first", "{.metadata.uid}"), k.show("pods watched/first", "{.metadata.resourceVersion}")
	want := fmt.Sprintf(`{"event_id":"%s:%s:updated","kubernetesserviceinstance_id":%s,"labels":null,"name":"first","namespace":"watched",`+
		`"netinterfaces":[{"addresses":["fd00::1"],"name":"primary"}],"producer":"k8s-sync","status":"updated","uid":"%[1]s"}`, uid, version, k.show(instances, "{.items[0].status.id}"))
	if got := pods()[1]; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	secret := encode(marker)
	k.record("KubernetesResourceInstance app", definition("{apiVersion: v1, kind: Secret, metadata: {name: app}, data: {key: "+secret+"}}"))
	eventually(t, func() error { return lacks(strings.Join(orchestration(), "\n"), `"DONE"`) })
	eventually(t, func() error { return lacks(fetch(t, health, "/readyz"), "ok") })
	eventually(t, func() error {
		return lacks(fetch(t, metrics, "/metrics"), `davit_xos_records{code="1",kind="KubernetesResourceInstance"} 1`)
	})

	statuses := k.plantSecrets()

	// An outage holds up events, and nothing else.
	down.Store(true)
	k.patch("pods watched/first", "{metadata: {labels: {step: '1'}}}")
	k.pod("watched/brief")
	k.delete("pods watched/brief")
	k.record("TrustDomain watched", "{}")
	k.record("KubernetesSecret during", `{trust_domain: watched, data: '{"key": "`+secret+`"}'}`)
	k.status("KubernetesSecret during", "1 OK")
	k.await(instances, `{.items[?(@.spec.name=="first")].status.need_event}`, "true")
	eventually(t, func() error { return lacks(fetch(t, metrics, "/metrics"), "davit_pod_events_unsent 3") })
	if status := server.Stop(syscall.SIGTERM); status != 0 {
		t.Errorf("exit status %d", status)
	}
	expectNoMarker(t, "the log", server.Output())
	expectNoMarker(t, "Kafka", fmt.Sprint(pods(), orchestration()))
	expectNoMarker(t, "statuses and events", statuses)
	k.must(filepath.WalkDir(state, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			expectNoMarker(t, path, string(content))
		}
		return err
	}))

	down.Store(false)
	testkit.StartServe(t, args...)
	k = connect(t, filepath.Join(state, "kubeconfig"))
	awaitHistory("first", "created updated updated:1")
	awaitHistory("brief", "created deleted")
	k.await(instances, "{.items[*].status.need_event} {.items[*].status.last_event_sent}", "false updated")
	k.expect("secrets watched/during", "{.data.key}", secret)
}

func TestBadOptionsAreRefusedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	login := "--kafka-brokers 127.0.0.1:1 --kafka-sasl-user a --kafka-sasl-password-file "
	plain := login + writeFile(t, "password", "x") + " --kafka-sasl-mechanism plain"
	for args, want := range map[string]string{
		"--kafka-tls":                                               "no broker",
		"--kafka-brokers kafka://127.0.0.1:1":                       "a broker is HOST:PORT",
		"--kafka-brokers 127.0.0.1:1 --kafka-sasl-user a":           "needs a user and a password file",
		"--kafka-brokers 127.0.0.1:1 --kafka-ca-file " + os.DevNull: "holds no PEM certificate",
		login + os.DevNull:                                          "holds no password",
		plain:                                                       "needs TLS",
		"--log-level debug-4":                                       "debug, info, warn or error",
		"--log-format xml":                                          "json or text",
		"--state x --context y":                                     "none of the others",
		"":                                                          "no cluster is configured",
	} {
		if result := testkit.Run(t, strings.Fields("serve "+args)...); result.Status != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: status %d, %s", args, result.Status, result.Output())
		}
	}
}

func loopback(t *testing.T) string { return fmt.Sprintf("127.0.0.1:%d", testkit.FreePort(t)) }

func lacks(text, want string) error {
	if !strings.Contains(text, want) {
		return fmt.Errorf("no %s in %.2000s", want, text)
	}
	return nil
}

func fetch(t *testing.T, address, path string) string {
	return fetchWith(t, http.DefaultClient, "http://"+address+path)
}

func fetchWith(t *testing.T, client *http.Client, url string) string {
	response, err := client.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}
