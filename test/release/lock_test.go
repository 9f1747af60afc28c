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
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/testkit"
)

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

// paddedAccount is an object with some bytes that do not compress.
func paddedAccount(size int) string {
	padding := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(padding)
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: padded, annotations: {noise: 'x%x'}}}\n", padding)
}

// overtaken runs davit, and calls other just before the first request of a method whose path ends so.
func (p place) overtaken(method, path string, other func(), args ...string) testkit.Result {
	other = sync.OnceFunc(other)
	return p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Method == method && strings.HasSuffix(r.URL.Path, path) {
			other()
		}
		pass.ServeHTTP(w, r)
	}).davit(0, args...)
}

func loserOfTheLockLeavesNoSecrets(p place) {
	// The loser stores its bundle after the winner has tidied up, and then finds nothing left to do.
	apply := []string{"apply", "--name", "app", p.file(paddedAccount(12 << 10))}
	result := p.overtaken(http.MethodPost, "/secrets", func() { p.davit(0, apply...) }, apply...)
	if p.expect(result.Stderr, "1 unchanged"); p.recordSecrets() != 2 {
		p.Errorf("%d Secrets, want the head and the winner's bundle", p.recordSecrets())
	}
	p.davit(0, "status", "--name", "app")
}

func markSetDuringADeleteIsHonoured(p place) {
	p.davit(0, "apply", "--name", "app", p.file(configMapBundle("c", 2, "1")))
	result := p.overtaken(http.MethodDelete, "/c0", func() {
		mark := []byte(`{"metadata": {"annotations": {"davit.dev/keep": "true"}}}`)
		if _, err := p.client.Typed.CoreV1().ConfigMaps(p.namespace).Patch(p.Context(), "c0", types.MergePatchType, mark, metav1.PatchOptions{}); err != nil {
			p.Error(err)
		}
	}, "delete", "--name", "app", "--yes")
	p.expect(result.Stdout, "kept: it is marked")
	if uids, _ := p.configMaps(); len(uids) != 1 || uids["c0"] == "" {
		p.Errorf("the cluster has %v", uids)
	}
}

func killedRunsConverge(p place) {
	points, random := 12, rand.New(rand.NewPCG(5, 50))
	if testkit.Full() {
		points = 50
	}
	bundle := func(prefix, value string) string {
		// Half of the bundles are too large to stand in the head of the record.
		padded := paddedAccount(random.IntN(2) * (12 << 10))
		return p.file(configMapBundle("stay", 4, value) + configMapBundle(prefix, 4, value) + padded)
	}
	p.davit(0, "apply", "--name", "app", bundle("first", "0"))
	p.davit(0, "apply", p.file(configMapBundle("bystander", 1, "mine")))
	lasting, _ := p.configMaps()

	for round, kills := 0, 0; kills < points; round++ {
		lost, next := fmt.Sprintf("lost%d-", round), fmt.Sprintf("next%d-", round)
		if p.killAt(1+random.Int64N(18), random.IntN(2) == 0, os.TempDir(), "apply", "--name", "app", "--yes", bundle(lost, lost)) {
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
	if !p.killAt(6, true, p.TempDir(), "apply", "--name", "app", bundle) {
		p.Fatal("the run ended before it was killed")
	}
	p.expect(p.davit(0, "apply", "--name", "app", bundle).Stderr, "waiting for release killed-elsewhere/app", "revision 1")
}

// heldUp starts davit and returns once it is stuck on writing a ConfigMap.
func (p place) heldUp(args ...string) (cmd *exec.Cmd, output *strings.Builder, letGo func()) {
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
	letGo = sync.OnceFunc(func() { close(released) })
	p.Cleanup(letGo)
	select {
	case <-reached:
	case <-time.After(time.Minute):
		p.Fatal("davit wrote no ConfigMap")
	}
	return cmd, output, letGo
}

func secondRunWaits(p place) {
	first, output, letGo := p.heldUp("apply", "--name", "app", p.file(configMapBundle("first", 2, "1")))
	second := p.file(configMapBundle("second", 2, "2"))
	// Longer than a lock lasts unrenewed.
	p.expect(p.davit(2, "apply", "--name", "app", "--timeout", "18s", second).Stderr, "is locked by")
	time.AfterFunc(2*time.Second, letGo)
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
