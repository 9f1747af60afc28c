package xos

import (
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

func hook(name, annotations string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", annotations: {helm.sh/hook: " + annotations + "}}}"
}

func foundHooks(k kube) {
	const record, job, config = "KubernetesResourceInstance finder", "jobs.batch default/their-job", "configmaps default/their-hook"
	jobOf := func(rest string) string {
		return "{apiVersion: batch/v1, kind: Job, metadata: {name: their-job}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: app" + rest + "}]}}}}"
	}
	k.put(job, jobOf(""))
	k.put(config, "{apiVersion: v1, kind: ConfigMap}")
	k.await(job, `{.status.conditions[?(@.type=="Complete")].status}`, "True")
	k.record(record, definition(jobOf(", args: [ours]")))
	k.status(record, "2 Job default/their-job already exists.*")
	k.record(record, definition(hook("their-hook", "pre-install, helm.sh/hook-delete-policy: hook-succeeded")))
	k.status(record, "2 ConfigMap default/their-hook already exists.*")
	// The hook is due the first time only.
	for _, value := range []string{"one", "two"} {
		k.record(record, definition(hook("their-hook", "pre-install"), configMap("beside-hook", value)))
		k.status(record, "1 OK")
	}
	k.delete(record)
	k.gone(record)
	k.expect(job, "{.spec.template.spec.containers[0].args}", "")
	k.expect(config, "{.metadata.name}", "their-hook")
}

func lateHooks(k kube) {
	const record = "KubernetesResourceInstance hooks/app"
	k.namespace("hooks")
	k.record(record, definition(hook("before", "pre-install"), hook("after", "post-install"), deployment("app", "nodeSelector: {disk: none}, ")))
	k.status(record, "2 forbidden: .*")
	k.grant("hooks")
	k.await(record, "{.status.kubectl_state}", "created")
	k.expect("configmaps hooks/before", "{.metadata.name}", "before")
	k.record(record, definition(hook("before", "pre-install"), hook("after", "post-install"), deployment("app", "")))
	k.status(record, "1 OK")
	k.expect("configmaps hooks/after", "{.metadata.name}", "after")
}

func movedSlice(k kube) {
	k.record("TrustDomain here", "{}")
	k.record("TrustDomain there", "{}")
	k.record("Slice moved", "{trust_domain: here}")
	k.record("Image moved", "{}")
	k.record("KubernetesServiceInstance moved", "{slice: moved, image: moved}")
	k.status("KubernetesServiceInstance moved", "1 OK")
	k.record("Slice moved", "{trust_domain: there}")
	k.status("Slice moved", "1 OK")
	k.expect("pods there/moved", "{.status.phase}", "Running")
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
