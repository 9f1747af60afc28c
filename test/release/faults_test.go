package release_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"davit.dev/davit/internal/release"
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
		"few-requests": smallRunTakesFewRequests, "expired": expiredListsAndWatchesStartOver, "sizes": sizeLimitsAreTheServers,
		"long-text": longTextsAreComparedQuickly, "partial-secret": liveSecretMayHaveTheRequiredKeys, "idle-hook": onlyADueHookNeedsItsNamespace,
		"lost-race": loserOfTheLockLeavesNoSecrets, "standard": standardKindsAreAsDiscovered, "late-keep": markSetDuringADeleteIsHonoured,
		"bad-secret": badSecretIsNeverSent, "dead-api": deadAggregatedAPIStopsNothingElse, "no-watch": deletionIsAwaitedWithoutAWatch,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newPlace(t, kubeconfig, name))
		})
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
		case r.URL.Query().Has("watch"):
		case count%7 == 1: // the first contact among them
			throttled.Store(r.Method+r.URL.String(), time.Now())
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		case count%5 == 0 && r.URL.Path != "/version": // done, but the answer is lost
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
	for i := range release.HistoryLimit {
		p.davit(0, "apply", "--name", "app", "--yes", p.file(configMapBundle("small", 1, fmt.Sprint(i))))
	}
	if count := p.recordSecrets(); count != 1 {
		p.Errorf("the parts of forgotten revisions are left: %d Secrets", count)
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
	if count := p.recordSecrets(); count != 1 { // small bundles stand in the head
		p.Errorf("the record takes %d Secrets", count)
	}
	p.davit(0, "rollback", "--name", "app")
	if _, values := p.configMaps(); values["c0"] != "good" {
		p.Errorf("the cluster has %v", values)
	}
}
