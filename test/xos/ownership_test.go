package xos

import (
	"regexp"
	"strings"
	"time"
)

func foundSecret(k kube) {
	const record, instance, live = "KubernetesSecret borrowed", "KubernetesServiceInstance borrowed", "secrets borrowed/borrowed"
	k.namespace("borrowed")
	// Keys that are applied as stringData have no manager.
	k.put(live, "{apiVersion: v1, kind: Secret, stringData: {user: one, password: their-password}}")
	before := k.show(live, "{.data}")
	k.record("TrustDomain borrowed", "{}")
	k.record(record, `{trust_domain: borrowed, data: '{"user": "dHdv"}'}`)
	k.status(record, "2 .*has other values.*user")
	k.record(record, `{trust_domain: borrowed, data: '{"user": "b25l", "added": "dHdv"}'}`)
	k.status(record, "1 OK")
	k.expect(live, "{.data.added}", "dHdv")
	k.record(record, `{trust_domain: borrowed, data: '{"added": "b25l"}'}`)
	k.await(live, "{.data.added} {.data.user}", "b25l b25l")

	k.record("Slice borrowed", "{trust_domain: borrowed}")
	k.record("Image borrowed", "{}")
	k.record("KubernetesSecretVolumeMount borrowed", "{service_instance: borrowed, secret: borrowed, mount_path: /login}")
	k.status("KubernetesSecretVolumeMount borrowed", "0 .*")
	k.record(instance, "{slice: borrowed, image: borrowed}")
	k.status(instance, "1 OK")
	k.patch("pods borrowed/borrowed", `{status: {conditions: [{type: Ready, status: "False"}], containerStatuses: [{name: borrowed, image: borrowed, imageID: "", ready: false,
  restartCount: 1, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, message: cannot log in with their-password}}}]}}`, "status")
	if status := k.status(instance, "[02] .*cannot log in.*"); strings.Contains(status, "their-password") {
		k.Error(status)
	}

	k.delete(record)
	k.gone(record)
	k.expect(live, "{.data}", before)
}

func passingRefusal(k kube) {
	const instances, grant = "KubernetesServiceInstance refused/", "clusterrolebindings.rbac.authorization.k8s.io sync-refused"
	k.namespace("refused")
	k.grant("refused")
	k.pod("refused/steady")
	k.record("KubernetesService refused/cluster", "{namespaces: [refused]}")
	k.await(instances, "{.items[*].spec.name}", "steady")
	k.delete(grant)
	refused := time.Now()
	k.await(instances, "{.items[*].spec.name}", "")
	if after := time.Since(refused); after < 5*time.Second {
		k.Errorf("the import went after %s, which a restarting API server's refusals can last", after)
	}
}

func forgedPods(k kube) {
	const genuine, imported = "pods forged/real", "{.items[?(@.spec.xos_managed==false)].spec.name}"
	k.namespace("forged")
	k.grant("forged")
	k.record("KubernetesService forged/cluster", "{namespaces: [forged]}")
	k.record("TrustDomain forged/forged", "{}")
	k.record("Slice forged/app", "{trust_domain: forged}")
	k.record("Image forged/app", "{}")
	k.record("KubernetesServiceInstance forged/real", "{slice: app, image: app}")
	k.status("KubernetesServiceInstance forged/real", "1 OK")
	annotations := k.show(genuine, "{.metadata.annotations}")
	forge := func(name, annotations string) {
		k.put("pods forged/"+name, "{apiVersion: v1, kind: Pod, metadata: {annotations: "+annotations+"}, spec: {containers: [{name: c, image: app}]}}")
	}
	// Only a pod that is no instance's own is imported, and so has an id of its own.
	forge("copy", annotations)
	forge("squatter", strings.ReplaceAll(annotations, "forged/real", "forged/squatter"))
	k.await("KubernetesServiceInstance forged/", imported, "copy squatter")
	k.record("KubernetesServiceInstance forged/squatter", "{slice: app, image: app}")
	k.status("KubernetesServiceInstance forged/squatter", "2 Pod forged/squatter already exists.*")

	k.patch(genuine, "{metadata: {annotations: {xos.davit.dev/seal: broken}}}")
	k.await(genuine, "{.metadata.annotations}", regexp.QuoteMeta(annotations))
}
