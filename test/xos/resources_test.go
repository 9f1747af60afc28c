package xos

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func deployment(name, extra string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: " + name + "}, spec: {selector: {matchLabels: {app: " + name +
		"}}, template: {metadata: {labels: {app: " + name + "}}, spec: {" + extra + "containers: [{name: c, image: 'app:1'}]}}}}"
}

func configMap(name, value string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {a: " + value + "}}"
}

func resources(k kube) {
	const record = "KubernetesResourceInstance app"
	k.record(record, definition(deployment("app", ""), configMap("first", "x"), "{apiVersion: v1, kind: Namespace, metadata: {name: kept}}"))
	k.status(record, "1 OK")
	k.expect(record, "{.status.kubectl_state}", "created")
	k.expect("deployments.apps default/app", "{.status.availableReplicas}", "1")
	for _, value := range []string{"two", "three"} {
		k.record(record, definition(deployment("app", ""), configMap("second", value)))
		k.status(record, "1 OK")
		k.expect(record, "{.status.kubectl_state}", "updated")
		k.expect("configmaps default/first", "", "absent")
	}
	k.patch("configmaps default/second", "{data: {a: edited}}")
	k.await("configmaps default/second", "{.data.a}", "three")

	// Drift is mended while the record waits, too.
	k.record(record, definition(deployment("app", "nodeSelector: {disk: none}, "), configMap("second", "three")))
	k.status(record, "0 Deployment default/app: .*(?i:node).*")
	k.delete("configmaps default/second")
	k.await("configmaps default/second", "{.data.a}", "three")
	k.delete(record)
	k.gone(record, "deployments.apps default/app", "configmaps default/second")
	k.expect("namespaces kept", "{.status.phase}", "Active")
}

func generatedName(k kube) {
	const record = "KubernetesResourceInstance generated"
	k.record(record, definition("{apiVersion: v1, kind: ConfigMap, metadata: {generateName: generated-}, data: {a: wanted}}"))
	k.status(record, "1 OK")
	made := "configmaps default/" + k.show(record, "{.status.inventory[0].name}")
	for range 2 { // the first may be mended by a pass that was due anyway
		k.delete(made)
		k.await(made, "{.data.a}", "wanted")
	}
}

func badResources(k kube) {
	const record = "KubernetesResourceInstance bad"
	k.record(record, definition(configMap("never", "x"), strings.Replace(deployment("bad", ""), "selector", "replicas: -1, selector", 1)))
	k.status(record, `2 resource_definition:4:\d+: spec.replicas: .*`)
	k.expect("configmaps default/never", "", "absent")
	k.record(record, definition("kind: [unclosed"))
	k.status(record, `2 resource_definition:\d+.*`)
	k.record(record, definition("{apiVersion: v1, kind: Secret, metadata: {name: bad}, data: {key: hunter2-is-not-base64}}"))
	if status := k.status(record, "2 .*"); strings.Contains(status, "hunter2") {
		k.Error(status)
	}
	// davit apply explains a record like anything else.
	result := k.davit("apply", writeFile(k.T, "bad.yaml", `{apiVersion: xos.davit.dev/v1, kind: KubernetesResourceInstance, metadata: {name: bad-too}, spec: `+definition("{apiVersion: v1, kind: Nothing, metadata: {name: x}}")+`}`))
	if result.Status != 1 || !strings.Contains(result.Output(), "Nothing") {
		k.Errorf("status %d: %s", result.Status, result.Output())
	}
}

// cutShort makes what a server leaves if it is killed between its first write and the record's status.
func cutShort(k kube) {
	k.put("configmaps default/orphan", "{apiVersion: v1, kind: ConfigMap, metadata: {annotations: {davit.dev/release: KubernetesResourceInstance/default/cut}}}")
	k.put("KubernetesResourceInstance cut", `{apiVersion: xos.davit.dev/v1, kind: KubernetesResourceInstance, metadata: {finalizers: [xos.davit.dev/objects],
 annotations: {xos.davit.dev/first-inventory: '[{"apiVersion":"v1","kind":"ConfigMap","namespace":"default","name":"orphan"}]'}}, spec: `+definition(configMap("edited-since", "x"))+"}")
	k.status("KubernetesResourceInstance cut", "1 OK")
	k.expect("configmaps default/orphan", "", "absent")
}

func steadyFailure(k kube) {
	service := func(name string) string {
		return definition("{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {type: NodePort, ports: [{port: 80, nodePort: 30999}]}}")
	}
	const loser = "KubernetesResourceInstance loser"
	k.record("KubernetesResourceInstance winner", service("winner"))
	k.status("KubernetesResourceInstance winner", "1 OK")
	k.record(loser, service("loser"))
	k.status(loser, "2 .*already allocated.*")
	version := k.show(loser, "{.metadata.resourceVersion}")
	time.Sleep(2 * time.Second) // several retries
	k.expect(loser, "{.metadata.resourceVersion}", version)
	k.delete("KubernetesResourceInstance winner")
	k.status(loser, "1 OK")
}

func oversized(k kube) {
	documents := make([]string, 7000)
	for i := range documents {
		documents[i] = configMap(fmt.Sprint("one-of-far-too-many-objects-", i), "x")
	}
	const record = "KubernetesResourceInstance oversized/all"
	k.namespace("oversized")
	k.grant("oversized")
	k.record(record, definition(documents...))
	k.status(record, "2 with a list of its 7000 objects .*split it")
	k.expect("configmaps oversized/one-of-far-too-many-objects-0", "", "absent")

	aliases := "&a " + strings.Repeat("x", 100_000)
	for i := range 9 {
		aliases += fmt.Sprintf(", key%d: *a", i)
	}
	for i := range 9 {
		documents[i] = configMap(fmt.Sprint("aliased-", i), aliases)
	}
	k.record(record, definition(documents[:9]...))
	k.status(record, "2 resource_definition:18: with its aliases written out, .*")
	k.delete(record)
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

// noReads counts requests for a kind that no other test uses.
func noReads(k kube) {
	for i := range 5 {
		record := fmt.Sprint("KubernetesResourceInstance unread-", i)
		k.record(record, definition(fmt.Sprintf(
			"{apiVersion: v1, kind: PodTemplate, metadata: {name: unread-%d}, template: {spec: {containers: [{name: c, image: 'app:1'}]}}}", i)))
		k.status(record, "1 OK")
	}
	config, err := clientcmd.BuildConfigFromFlags("", k.kubeconfig)
	k.must(err)
	client, err := rest.HTTPClientFor(config)
	k.must(err)
	metrics := fetchWith(k.T, client, config.Host+"/metrics")
	counted := func(code, verb string) string {
		pattern := `apiserver_request_total{code="` + code + `".*resource="podtemplates".*verb="` + verb + `".*} (\d+)`
		if match := regexp.MustCompile(pattern).FindStringSubmatch(metrics); match != nil {
			return match[1]
		}
		return "0"
	}
	// The first record is what starts the watch.
	if writes, reads := counted("201", "APPLY"), counted("404", "GET"); writes != "5" || reads > "1" {
		k.Errorf("%s writes and %s reads", writes, reads)
	}
}

// laggingWatch withholds the right to watch, so that the server knows only what it lists now and then.
func laggingWatch(k kube) {
	const rbac, record = "rbac.authorization.k8s.io", "KubernetesResourceInstance lagging/second"
	k.namespace("lagging")
	k.put("roles."+rbac+" lagging/sync", "{apiVersion: "+rbac+`/v1, kind: Role,
  rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, delete]}]}`)
	k.put("rolebindings."+rbac+" lagging/sync", "{apiVersion: "+rbac+`/v1, kind: RoleBinding,
  roleRef: {kind: Role, name: sync}, subjects: [{kind: ServiceAccount, name: davit-sync, namespace: lagging}]}`)
	k.record("KubernetesResourceInstance lagging/first", definition(configMap("first", "x")))
	k.status("KubernetesResourceInstance lagging/first", "1 OK")

	k.put("configmaps lagging/theirs", "{apiVersion: v1, kind: ConfigMap, data: {old: kept}}")
	k.record(record, definition(configMap("theirs", "x"), configMap("made", "x")))
	k.status(record, "1 OK")
	k.expect(record, "{.status.inventory[?(@.found)].name}", "theirs")
	k.delete(record)
	k.gone(record, "configmaps lagging/made")
	k.expect("configmaps lagging/theirs", "{.data.old}", "kept")
}
