package release_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/testkit"
)

func TestFaults(t *testing.T) {
	kubeconfig := testkit.StartSandbox(t, "--bare")
	for name, test := range map[string]func(place){
		"killed": killedRunsConverge, "killed-elsewhere": lockOfAnotherMachineExpires, "two-at-once": secondRunWaits,
		"flaky": throttlingAndDropsAreRetried, "interrupted": interruptSaysWhatWasApplied, "quiet": unchangedRunWritesNothing,
		"limited": oneNamespaceIsEnough, "large": largeBundleIsRecorded, "history": historyIsBounded, "format": formatOneOpens,
		"library":    brokenProgramIsNotPruned,
		"slow-login": slowLoginIsWaitedFor, "in-sync": unchangedIsNeverWrong,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newPlace(t, kubeconfig, name))
		})
	}
}

// killAt runs davit, and kills it as its nth write reaches the server, or has just been done there.
func (p place) killAt(n int64, after bool, tmp string, args ...string) (killed bool) {
	var writes atomic.Int64
	var inFlight sync.RWMutex
	started := make(chan struct{})
	var cmd *exec.Cmd
	cmd = p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if !isWrite(r) {
			pass.ServeHTTP(w, r)
			return
		}
		inFlight.RLock()
		defer inFlight.RUnlock()
		<-started
		// The server finishes what it has begun, whatever becomes of the client.
		r = r.WithContext(context.WithoutCancel(r.Context()))
		switch count := writes.Add(1); {
		case count < n:
			pass.ServeHTTP(w, r)
		case count == n && after:
			pass.ServeHTTP(httptest.NewRecorder(), r)
			fallthrough
		default:
			_ = cmd.Process.Kill()
			panic(http.ErrAbortHandler)
		}
	}).command(args...)
	cmd.Env = append(cmd.Env, "TMPDIR="+tmp)
	if err := cmd.Start(); err != nil {
		p.Fatal(err)
	}
	close(started)
	err := cmd.Wait()
	inFlight.Lock()
	defer inFlight.Unlock()
	if err != nil && cmd.ProcessState.Exited() {
		p.Fatalf("davit %s: %v", strings.Join(args, " "), err)
	}
	return err != nil
}

func killedRunsConverge(p place) {
	points, random := 12, rand.New(rand.NewPCG(5, 50))
	if testkit.Full() {
		points = 50
	}
	bundle := func(prefix, value string) string {
		return p.file(configMapBundle("stay", 4, value) + configMapBundle(prefix, 4, value))
	}
	p.davit(0, "apply", "--name", "app", bundle("first", "0"))
	p.davit(0, "apply", p.file(configMapBundle("bystander", 1, "mine")))
	lasting, _ := p.configMaps()

	for round, kills := 0, 0; kills < points; round++ {
		lost, next := fmt.Sprintf("lost%d-", round), fmt.Sprintf("next%d-", round)
		if p.killAt(1+random.Int64N(26), random.IntN(2) == 0, os.TempDir(), "apply", "--name", "app", "--yes", bundle(lost, lost)) {
			kills++
		}
		if round%3 == 0 { // the next run is usually another bundle, and sometimes the same
			next = lost
		}
		p.davit(0, "apply", "--name", "app", "--yes", bundle(next, next))

		want := map[string]string{"bystander0": "mine"}
		for i := range 4 {
			want[fmt.Sprint("stay", i)], want[fmt.Sprint(next, i)] = next, next
		}
		uids, values := p.configMaps()
		if !maps.Equal(values, want) {
			p.Fatalf("round %d: the cluster has %v, want %v", round, values, want)
		}
		for name, uid := range lasting {
			if !strings.HasPrefix(name, "first") && uids[name] != uid {
				p.Fatalf("round %d: %s was deleted", round, name)
			}
		}
	}
	for n := int64(3); p.killAt(n, true, os.TempDir(), "delete", "--name", "app", "--yes") && p.recordSecrets() > 0; n += 3 {
	}
	if uids, _ := p.configMaps(); len(uids) != 1 || p.recordSecrets() != 0 {
		p.Errorf("delete left %v and %d Secrets", uids, p.recordSecrets())
	}
}

func (p place) recordSecrets() int {
	list, err := p.client.Typed.CoreV1().Secrets(p.namespace).List(context.Background(), metav1.ListOptions{})
	if err != nil {
		p.Fatal(err)
	}
	return len(list.Items)
}

func lockOfAnotherMachineExpires(p place) {
	bundle := p.file(configMapBundle("c", 8, "1"))
	if !p.killAt(9, true, p.TempDir(), "apply", "--name", "app", bundle) {
		p.Fatal("the run ended before it was killed")
	}
	p.expect(p.davit(0, "apply", "--name", "app", bundle).Stderr, "waiting for release killed-elsewhere/app", "revision 1")
}

// heldUp starts davit and returns once it is stuck on writing a ConfigMap.
func (p place) heldUp(args ...string) (cmd *exec.Cmd, output *strings.Builder, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(reached) })
	cmd = p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if isWrite(r) && strings.Contains(r.URL.Path, "/configmaps/") {
			arrive()
			<-released
		}
		pass.ServeHTTP(w, r)
	}).command(args...)
	output = &strings.Builder{}
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		p.Fatal(err)
	}
	release = sync.OnceFunc(func() { close(released) })
	p.Cleanup(release)
	select {
	case <-reached:
	case <-time.After(time.Minute):
		p.Fatal("davit wrote no ConfigMap")
	}
	return cmd, output, release
}

func secondRunWaits(p place) {
	first, output, release := p.heldUp("apply", "--name", "app", p.file(configMapBundle("first", 2, "1")))
	second := p.file(configMapBundle("second", 2, "2"))
	// Longer than a lock lasts unrenewed.
	p.expect(p.davit(2, "apply", "--name", "app", "--timeout", "18s", second).Stderr, "is locked by")
	time.AfterFunc(2*time.Second, release)
	p.davit(0, "apply", "--name", "app", second)
	if err := first.Wait(); err != nil {
		p.Fatalf("%v\n%s", err, output)
	}
	if uids, _ := p.configMaps(); !slices.Equal(slices.Sorted(maps.Keys(uids)), []string{"second0", "second1"}) {
		p.Errorf("the cluster has %v", uids)
	}
}

func interruptSaysWhatWasApplied(p place) {
	bundle := p.file(configMapBundle("c", 1, "1") + `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: early}}
---
{apiVersion: v1, kind: Pod, metadata: {name: late}, spec: {containers: [{name: main, image: web}]}}`)
	cmd, output, _ := p.heldUp("apply", "--name", "app", bundle)
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		p.Fatal(err)
	}
	if cmd.Wait() == nil {
		p.Error("an interrupted run succeeded")
	}
	p.expect(output.String(), "applied (1): ServiceAccount interrupted/early", "no answer yet (1): ConfigMap interrupted/c0", "not applied (1): Pod interrupted/late")
	if result := p.davit(0, "apply", "--name", "app", bundle); strings.Contains(result.Stderr, "locked") {
		p.Errorf("the lock was left behind:\n%s", result.Stderr)
	}
}

func throttlingAndDropsAreRetried(p place) {
	var requests atomic.Int64
	var throttled sync.Map
	flaky := p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if at, ok := throttled.LoadAndDelete(r.Method + r.URL.String()); ok && isWrite(r) && strings.Contains(r.URL.Path, "/configmaps/") && time.Since(at.(time.Time)) < time.Second {
			p.Errorf("%s was retried before Retry-After", r.URL)
		}
		switch count := requests.Add(1); {
		case r.URL.Path == "/version" || r.URL.Query().Has("watch"):
		case count%7 == 0:
			throttled.Store(r.Method+r.URL.String(), time.Now())
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		case count%5 == 0: // done, but the answer is lost
			pass.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		pass.ServeHTTP(w, r)
	})
	flaky.davit(0, "apply", "--name", "app", p.file(configMapBundle("c", 30, "1")))
	flaky.davit(0, "apply", "--name", "app", p.file(configMapBundle("c", 20, "2")))
	if _, values := p.configMaps(); len(values) != 20 || values["c19"] != "2" {
		p.Errorf("the cluster has %v", values)
	}
}

func unchangedRunWritesNothing(p place) {
	bundle := p.file(configMapBundle("c", 600, "1"))
	p.davit(0, "apply", "--name", "app", bundle)
	var reads atomic.Int64
	counted := p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if reads.Add(1); r.Method != http.MethodGet {
			p.Errorf("sent %s %s", r.Method, r.URL)
		}
		pass.ServeHTTP(w, r)
	})
	p.expect(counted.davit(0, "apply", "--name", "app", bundle).Stderr, "600 unchanged")
	if reads.Load() > 10 {
		p.Errorf("made %d requests", reads.Load())
	}
}

func oneNamespaceIsEnough(p place) {
	p.davit(0, "apply", p.file(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: deployer}, rules: [{apiGroups: ["", apps], resources: [secrets, configmaps, deployments], verbs: ["*"]}, {apiGroups: [""], resources: [services], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: deployer}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deployer}, subjects: [{kind: User, name: deployer}]}`))
	testkit.Eventually(p, "the role to take effect", func() bool { return testkit.Finish(p, p.command("list", "--as", "deployer")).Status == 0 })

	service := configMapBundle("c", 1, "1") + "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}"
	p.expect(p.davit(2, "apply", "--as", "deployer", p.file(service)).Stderr, "nothing was changed: you may not create Service limited/web")
	if uids, _ := p.configMaps(); len(uids) != 0 {
		p.Errorf("wrote %v", uids)
	}

	deployment := `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web}]}}}}`
	p.davit(0, "apply", "--as", "deployer", "--name", "app", p.file(configMapBundle("c", 20, "1")+deployment))
	p.expect(p.davit(0, "apply", "--as", "deployer", "--name", "app", p.file(configMapBundle("c", 19, "2"))).Stderr, "19 changed, 2 deleted")
	p.expect(p.davit(0, "history", "--as", "deployer", "--name", "app").Stdout, "deployer")
	p.davit(0, "rollback", "--as", "deployer", "--name", "app")
	p.davit(0, "delete", "--as", "deployer", "--name", "app", "--yes")
}

func largeBundleIsRecorded(p place) {
	var bundle strings.Builder
	random := rand.NewChaCha8([32]byte{})
	for i := range 8 { // 2.4 MB that does not compress
		noise := make([]byte, 300<<10)
		_, _ = random.Read(noise)
		bundle.WriteString(configMapBundle(fmt.Sprint("c", i), 1, fmt.Sprintf("%x", noise)))
	}
	p.davit(0, "apply", "--name", "app", p.file(bundle.String()))
	_, before := p.configMaps()
	p.davit(0, "apply", "--name", "app", "--yes", p.file(configMapBundle("small", 1, "1")))
	p.davit(0, "rollback", "--name", "app")
	if _, after := p.configMaps(); !maps.Equal(before, after) {
		p.Error("the rollback did not restore the bundle")
	}
}

func historyIsBounded(p place) {
	p.davit(0, "apply", "--name", "app", p.file(configMapBundle("c", 1, "good")))
	for i := range 12 {
		refused := "---\n{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {serviceAccountName: nobody, containers: [{name: main, image: web}]}}"
		p.davit(1, "apply", "--name", "app", p.file(configMapBundle("c", 1, fmt.Sprint(i))+refused))
	}
	if history := p.davit(0, "history", "--name", "app").Stdout; strings.Count(history, "failed") != 10 || strings.Count(history, "succeeded") != 1 {
		p.Errorf("history:\n%s", history)
	}
	if count := p.recordSecrets(); count != 13 { // the head, the inventory and 11 bundles
		p.Errorf("the record takes %d Secrets", count)
	}
	p.davit(0, "rollback", "--name", "app")
	if _, values := p.configMaps(); values["c0"] != "good" {
		p.Errorf("the cluster has %v", values)
	}
}
