package release_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/internal/cluster"
)

// These hold davit to what a real API server may do.

func answer(w http.ResponseWriter, code int, reason metav1.StatusReason, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "reason": %q, "message": %q}`, code, reason, message)
}

func smallRunTakesFewRequests(p place) {
	for _, run := range []struct {
		args []string
		most int
	}{
		// Beside the objects: the version, the sandbox's mark, the user, the rights, and the record's read, lock, parts and unlock.
		{[]string{"apply", "--no-wait", "--timeout", "0", p.file(configMapBundle("c", 5, "1"))}, 8 + 1 + 2*5}, // and the namespace
		{[]string{"status"}, 4},
		{[]string{"delete", "--yes"}, 8 + 1 + 2*5}, // and the claims
	} {
		var mutex sync.Mutex
		var requests []string
		var first, last time.Time
		ofRecord := 0
		p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
			mutex.Lock()
			requests, last = append(requests, r.Method+" "+r.URL.String()), time.Now()
			first = cmp.Or(first, last)
			if isWrite(r) && strings.Contains(r.URL.Path, "/secrets") {
				ofRecord++
			}
			mutex.Unlock()
			pass.ServeHTTP(w, r)
		}).davit(0, append(run.args, "--name", "app")...)
		mutex.Lock()
		if last.Sub(first) > time.Second { // a slow run renews its lock, and reads again before it deletes
			run.most += 8
		}
		// One locks and one unlocks. A slow run renews the lock as well.
		if run.args[0] == "apply" && (ofRecord < 2 || ofRecord > 3) {
			p.Errorf("the record took %d writes", ofRecord)
		}
		if len(requests) > run.most {
			p.Errorf("%s took over %d requests:\n%s", run.args[0], run.most, strings.Join(requests, "\n"))
		}
		mutex.Unlock()
	}
}

func standardKindsAreAsDiscovered(p place) {
	for _, want := range cluster.Standard() {
		list, err := p.client.Typed.Discovery().ServerResourcesForGroupVersion(want.GroupVersion().String())
		if err != nil {
			p.Fatal(err)
		}
		served := map[string]metav1.APIResource{}
		for _, resource := range list.APIResources {
			served[resource.Name] = resource
		}
		_, hasStatus := served[want.Resource+"/status"]
		if got := served[want.Resource]; got.Kind != want.Kind || got.Namespaced != want.Namespaced || hasStatus != want.HasStatus {
			p.Errorf("%+v is served as %+v, with status: %t", want, got, hasStatus)
		}
	}
}

func longTextsAreComparedQuickly(p place) {
	var before, after strings.Builder
	for i := range 40_000 {
		fmt.Fprintln(&before, "line", i)
		fmt.Fprintln(&after, []string{"line", "other"}[i%2], i)
	}
	p.davit(0, "apply", p.file(configMapBundle("c", 1, before.String())))
	changes := p.davit(1, "diff", p.file(configMapBundle("c", 1, after.String()))).Stdout
	if want := "          line 0\n        - line 1\n        + other 1\n"; !strings.Contains(changes, want) || strings.Count(changes, "- line") != 20_000 {
		p.Errorf("the diff starts:\n%.300s", changes)
	}
}

func badSecretIsNeverSent(p place) {
	result := p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Method != http.MethodGet && strings.Contains(r.URL.Path, "/secrets") {
			p.Errorf("sent %s %s", r.Method, r.URL)
		}
		pass.ServeHTTP(w, r)
	}).davit(1, "apply", p.file("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: [marker]}}"))
	if p.expect(result.Stderr, "stringData"); strings.Contains(result.Output(), "marker") {
		p.Errorf("the value is shown:\n%s", result.Output())
	}
}

func liveSecretMayHaveTheRequiredKeys(p place) {
	partial := p.file("{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: issued, labels: {app: web}}}")
	p.expect(p.davit(1, "apply", partial).Stderr, "tls.crt", "nothing was changed")
	issued := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "issued"}, Type: corev1.SecretTypeTLS,
		StringData: map[string]string{"tls.crt": "certificate", "tls.key": "private"},
	}
	if _, err := p.client.Typed.CoreV1().Secrets(p.namespace).Create(p.Context(), issued, metav1.CreateOptions{FieldManager: "issuer"}); err != nil {
		p.Fatal(err)
	}
	p.expect(p.davit(0, "apply", partial).Stderr, "1 changed")
}

func onlyADueHookNeedsItsNamespace(p place) {
	const hook = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, namespace: later, annotations: {helm.sh/hook: pre-upgrade}}}\n"
	p.davit(0, "apply", "--name", "app", p.file(configMapBundle("c", 1, "1")+hook))
	upgrade := p.davit(1, "apply", "--name", "app", p.file(configMapBundle("c", 1, "2")+hook))
	p.expect(upgrade.Stderr, `the namespace "later" does not exist`, "nothing was changed")
}

func expiredListsAndWatchesStartOver(p place) {
	bundle := p.file(configMapBundle("c", 520, "1"))
	p.davit(0, "apply", bundle)
	var expiries atomic.Int64
	result := p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.URL.Query().Has("continue") && expiries.Add(1) == 1 {
			// It was on the first page, which no longer counts.
			if err := p.client.Typed.CoreV1().ConfigMaps(p.namespace).Delete(r.Context(), "c0", metav1.DeleteOptions{}); err != nil {
				p.Error(err)
			}
			answer(w, http.StatusGone, metav1.StatusReasonExpired, "the provided continue parameter is too old")
			return
		}
		pass.ServeHTTP(w, r)
	}).davit(0, "apply", bundle)
	p.expect(result.Stderr, "1 created, 519 unchanged")

	var watches atomic.Int64
	p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.URL.Query().Has("watch") && watches.Add(1) <= 2 {
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprint(w, `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 410, "reason": "Expired"}}`)
			return
		}
		pass.ServeHTTP(w, r)
	}).davit(0, "apply", p.file(workload("Deployment", "web", "minReadySeconds: 1", "")))
	if watches.Load() == 0 {
		p.Error("no watch expired")
	}
}

func deletionIsAwaitedWithoutAWatch(p place) {
	p.davit(0, "apply", "--name", "app", p.file("{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}"))
	result := p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if !r.URL.Query().Has("watch") {
			pass.ServeHTTP(w, r)
			return
		}
		_, _ = p.client.Typed.CoreV1().ConfigMaps(p.namespace).Patch(r.Context(), "held", types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
		answer(w, http.StatusForbidden, metav1.StatusReasonForbidden, "cannot watch resource")
	}).davit(0, "delete", "--name", "app", "--yes")
	p.expect(result.Stdout, "held by example.com/hold", "deleted")
}

const crateCRD = `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crates.GROUP}, spec: {group: GROUP, scope: Namespaced,
  names: {kind: Crate, plural: crates}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {load: {type: string}}}}}]}}
`

// crates returns the CRD of a kind in the place's own group, and an object with a load of some bytes.
func (p place) crates(load int) (crd, crate string) {
	group := p.namespace + ".example.com"
	return strings.ReplaceAll(crateCRD, "GROUP", group),
		fmt.Sprintf("---\n{apiVersion: %s/v1, kind: Crate, metadata: {name: one}, load: x%s}\n", group, strings.Repeat("x", load))
}

func sizeLimitsAreTheServers(p place) {
	// As JSON is usually escaped, this would be 5 MiB.
	p.davit(0, "apply", p.file(configMapBundle("markup", 1, strings.Repeat("<&>", 300<<10))))
	for _, load := range []int{1800 << 10, 2500 << 10} { // past etcd's limit, and past its client's
		crd, crate := p.crates(load)
		p.expect(p.davit(1, "apply", p.file(crd+crate)).Stderr, "etcd stores 1.5 MiB", "bundle.yaml:5", "nothing was changed")
		crate = strings.Replace(crate, "name: one", `name: one, annotations: {davit.dev/allow-large: "true"}`, 1)
		p.expect(p.davit(1, "apply", p.file(crd+crate)).Stderr, "too large for the cluster to store", "bundle.yaml:5")
	}
	_, crate := p.crates(3 << 20)
	p.expect(p.davit(1, "apply", p.file(crate)).Stderr, "3 MiB", "nothing was changed")
}

func deadAggregatedAPIStopsNothingElse(p place) {
	crd, crate := p.crates(1)
	p.davit(0, "apply", p.file(crd))
	p.davit(0, "apply", "--name", "app", p.file(configMapBundle("c", 1, "1")+crate))
	down := p.through(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/apis/"+p.namespace) {
			http.Error(w, "service unavailable", http.StatusServiceUnavailable)
			return
		}
		pass.ServeHTTP(w, r)
	})
	p.expect(down.davit(1, "status", "--name", "app").Stdout, "example.com/v1 is unavailable", "ready")
	p.expect(down.davit(2, "delete", "--name", "app", "--yes").Stderr, "look for Crate one")
	without := p.file(configMapBundle("c", 1, "2"))
	p.expect(down.davit(0, "apply", "--name", "app", without).Stderr, "Crate one is not pruned yet", "1 changed")
	p.expect(p.davit(0, "apply", "--name", "app", without).Stderr, "1 deleted")
}
