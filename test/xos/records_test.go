package xos

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

func TestRecordsInASandbox(t *testing.T) {
	t.Parallel()
	k := connect(t, testkit.StartSandbox(t))
	k.run("the example applies and deletes as a release", example)
	k.run("an instance is a pod, whatever order its records come in", instance)
	k.run("data follows the record", data)
	k.run("a secret may come from a reference", secretReference)
	k.run("what was only found stays", found)
	k.run("a resource instance applies, mends and prunes", resources)
	k.run("a resource instance says what is wrong", badResources)
	k.run("a record has only its namespace's rights", rights)
	k.run("a first pass that was cut short leaves no orphan", cutShort)
	k.run("a failed record is not written again and again", steadyFailure)
	k.run("other pods are imported", imports)
	k.run("a found Secret keeps its keys, and they stay hidden", foundSecret)
	k.run("found Jobs and hooks stay", foundHooks)
	k.run("hooks run after a refusal or a failure", lateHooks)
	k.run("a slice that moves is ready with its new pod", movedSlice)
	k.run("a renamed object is ready with the pod that uses it", renamedInputs)
	k.run("a renamed trust domain is ready with its objects", renamedDomain)
	k.run("an object with a generated name is mended", generatedName)
	k.run("a pod cannot pass for an instance's", forgedPods)
	k.run("a record that could not be stored says so", oversized)
	k.run("a new record's objects are not read first", noReads)
	k.run("a watch that lags lets nothing be taken for new", laggingWatch)
	k.run("a passing refusal drops no import", passingRefusal)
}

func example(k kube) {
	k.mustRun("apply", "--name", "web", filepath.Join(testkit.Root(), "examples", "xos"))
	k.await("KubernetesService kubernetes", "{.status.reachable} {.status.version}", `true v1\.\d+.*`)
	k.expect("services demo/web", "{.spec.type} {.spec.ports[*].nodePort} {.spec.ports[*].targetPort}", "NodePort 30080 8080")
	k.expect("pods demo/web-1", "{.spec.serviceAccountName} {.spec.containers[0].image} {.spec.containers[0].volumeMounts[1].subPath}", "web busybox:1.37 password")
	k.await("endpointslices.discovery.k8s.io demo/", "{.items[*].endpoints[*].addresses[0]}", k.show("KubernetesServiceInstance web-1", "{.status.pod_ip}"))
	k.record("ServicePort extra", "{service: web, internal_port: 81, external_port: 81}")
	k.status("ServicePort extra", "2 Service web: .*valid range.*")
	k.delete("ServicePort extra")
	k.status("Service web", "1 OK")
	k.patch("services demo/web", "{spec: {selector: {other: x}}}")
	k.await("services demo/web", "{.spec.selector.other}", "")
	// A release in which only the image changes is ready with the new pod, not the old.
	bundle, err := os.ReadFile(filepath.Join(testkit.Root(), "examples", "xos", "web.yaml"))
	k.must(err)
	k.mustRun("apply", "--name", "web", writeFile(k.T, "web.yaml", strings.Replace(string(bundle), "1.37", "1.38", 1)))
	k.expect("pods demo/web-1", "{.spec.containers[0].image} {.status.phase}", "busybox:1.38 Running")
	// A fault in a linked record fails the release, and its cure is not taken for the same failure.
	if result := k.davit("apply", "--name", "web", writeFile(k.T, "web.yaml", strings.Replace(string(bundle), `"1.37"`, `"1.38", kind: vm`, 1))); result.Status != 1 {
		k.Errorf("status %d: %s", result.Status, result.Output())
	}
	k.status("KubernetesServiceInstance web-1", "2 .*needs kind container")
	k.mustRun("apply", "--name", "web", filepath.Join(testkit.Root(), "examples", "xos"))
	k.expect("pods demo/web-1", "{.spec.containers[0].image}", "busybox:1.37")
	k.mustRun("delete", "--yes", "--name", "web")
	k.gone("pods demo/web-1", "services demo/web", "secrets demo/login", "namespaces demo")
}

func instance(k kube) {
	const record, pod = "KubernetesServiceInstance late", "pods late/late"
	k.record(record, "{slice: late, image: late}")
	k.status(record, "0 waiting for Image late, .*")
	k.record("Image late", "{name: app, tag: '1'}")
	k.status(record, "0 waiting for Slice late, .*")
	k.record("Slice late", "{trust_domain: late}")
	k.status(record, "0 waiting for TrustDomain late, .*")
	k.record("TrustDomain late", "{}")
	k.status(record, "1 OK")
	k.expect(record, "{.status.pod_ip}", k.show(pod, "{.status.podIP}"))
	k.await(record, "{.status.need_event} {.status.last_event_sent}", "false (created|updated)")

	replaced := func(change func(), template, want string) {
		k.Helper()
		old := k.show(pod, "{.metadata.uid}")
		change()
		eventually(k.T, func() error { return differs(k.show(pod, "{.metadata.uid}"), old, "absent") })
		k.expect(pod, template, want)
		k.status(record, "1 OK")
	}
	replaced(func() { k.record("Image late", "{name: app, tag: '2'}") }, "{.spec.containers[0].image}", "app:2")
	k.record("KubernetesConfigMap late", "{trust_domain: late}")
	const volume = "{.spec.volumes[?(@.configMap)].configMap.name}"
	replaced(func() {
		k.record("KubernetesConfigVolumeMount late", "{service_instance: late, config: late, mount_path: /etc/late}")
	}, volume, "late")
	replaced(func() { k.delete("KubernetesConfigVolumeMount late") }, volume, "")
	replaced(func() { k.delete(pod) }, "{.spec.containers[0].image}", "app:2")

	api, name := k.api(pod)
	_, err := api.Patch(k.Context(), name, "application/json-patch+json", []byte(`[{"op":"replace","path":"/spec/containers/0/image","value":"other"}]`), patchOptions)
	k.must(err)
	k.await(pod, "{.spec.containers[0].image}", "app:2")
	const address = "fd00:1111:2222:3333:4444:5555:6666:7777"
	k.patch(pod, "{status: {podIP: '"+address+"', podIPs: [{ip: '"+address+"'}]}}", "status")
	k.await(record, "{.status.pod_ip}", address)

	k.delete(record, "TrustDomain late")
	k.gone(record, "TrustDomain late")
	k.expect(pod, "", "absent")
	k.expect("namespaces late", "{.status.phase}", "Active")
}

func data(k kube) {
	const record = "KubernetesConfigMap data"
	k.record("TrustDomain data", "{}")
	k.record(record, `{trust_domain: data, data: '{"a": "1", "b": "2"}'}`)
	k.await("configmaps data/data", "{.data}", `{"a":"1","b":"2"}`)
	k.record(record, `{trust_domain: data, data: '{"a": "3"}'}`)
	k.await("configmaps data/data", "{.data}", `{"a":"3"}`)
	k.patch("configmaps data/data", "{data: {a: x, c: z}}")
	k.await("configmaps data/data", "{.data}", `{"a":"3"}`)
	k.delete("configmaps data/data")
	k.await("configmaps data/data", "{.data}", `{"a":"3"}`)
	k.record(record, `{name: renamed, trust_domain: data, data: '{"a": "3"}'}`)
	k.status(record, "1 OK")
	k.expect("configmaps data/data", "", "absent")

	for text, cause := range map[string]string{
		`{"a": 1}`:             `"a" is not a string`,
		`a: b`:                 "not valid JSON",
		`[]`:                   "not a JSON dictionary",
		`{"a b": ""}`:          "a valid config key",
		`{"a": "1", "a": "2"}`: `duplicate field "a"`,
	} {
		k.record(record, "{name: renamed, trust_domain: data, data: '"+text+"'}")
		k.status(record, "2 .*"+cause+".*")
		k.expect("configmaps data/renamed", "{.data}", `{"a":"3"}`)
	}
	k.record("KubernetesSecret data", `{trust_domain: data, data: '{"key": "plain secret!"}'}`)
	k.status("KubernetesSecret data", `2 data: the value of "key" is not base64`)
	k.delete(record)
	k.gone(record, "configmaps data/renamed")
}

func secretReference(k kube) {
	k.record("TrustDomain copied", "{}")
	k.record("KubernetesSecret copied", "{trust_domain: copied, secret_ref: source}")
	k.status("KubernetesSecret copied", "0 waiting for Secret source.*")
	for _, value := range []string{"b25l", "dHdv"} {
		k.put("secrets default/source", "{apiVersion: v1, kind: Secret, data: {key: "+value+"}}")
		k.await("secrets copied/copied", "{.data.key}", value)
	}
	k.delete("KubernetesSecret copied")
	k.gone("secrets copied/copied")
	k.expect("secrets default/source", "{.data.key}", "dHdv")
}

func found(k kube) {
	k.namespace("found")
	k.pod("found/theirs")
	for _, name := range []string{"theirs", "adopted"} {
		k.put("configmaps found/"+name, "{apiVersion: v1, kind: ConfigMap, data: {old: kept}}")
	}
	k.record("TrustDomain found", "{delete_namespace: true}")
	k.record("Principal found", "{name: default, trust_domain: found}")
	k.record("Slice found", "{trust_domain: found}")
	k.record("Image found", "{}")
	k.record("KubernetesServiceInstance found", "{name: theirs, slice: found, image: found}")
	k.record("KubernetesConfigMap found", `{name: theirs, trust_domain: found, data: '{"old": "changed"}'}`)
	k.record("KubernetesResourceInstance found", definition(
		"{apiVersion: v1, kind: ConfigMap, metadata: {namespace: found, name: adopted}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {namespace: found, name: made}}"))
	k.status("KubernetesServiceInstance found", "2 Pod found/theirs already exists.*")
	k.status("KubernetesConfigMap found", "2 .*has other values.*")
	k.record("KubernetesConfigMap found", `{name: theirs, trust_domain: found, data: '{"new": "lent"}'}`)
	k.status("KubernetesConfigMap found", "1 OK")
	k.expect("configmaps found/theirs", "{.data}", `{"new":"lent","old":"kept"}`)
	k.patch("configmaps found/theirs", "{data: {new: edited}}")
	k.await("configmaps found/theirs", "{.data.new}", "lent")
	k.status("Principal found", "1 OK")
	k.status("KubernetesResourceInstance found", "1 OK")
	account := k.show("serviceaccounts found/default", "{.metadata.uid}")

	records := []string{"KubernetesResourceInstance found", "KubernetesConfigMap found", "KubernetesServiceInstance found", "Principal found", "TrustDomain found"}
	k.delete(records...)
	k.gone(records...)
	k.expect("namespaces found", "{.status.phase}", "Active")
	k.expect("serviceaccounts found/default", "{.metadata.uid}", account)
	k.expect("pods found/theirs", "{.metadata.deletionTimestamp}", "")
	k.expect("configmaps found/theirs", "{.data}{.metadata.annotations}", `{"old":"kept"}`)
	k.expect("configmaps found/adopted", "{.data}{.metadata.annotations}", `{"old":"kept"}`)
	k.expect("configmaps found/made", "", "absent")
}

func rights(k kube) {
	const record = "KubernetesResourceInstance tenant/app"
	k.namespace("tenant")
	k.namespace("private")
	k.pod("private/hidden")
	k.record(record, definition(configMap("app", "x")))
	k.record("TrustDomain tenant/other", "{}")
	k.record("KubernetesService tenant/spy", "{namespaces: [private]}")
	k.status(record, "2 forbidden: .*kubectl create rolebinding davit-sync-tenant -n tenant --clusterrole=davit-sync --serviceaccount=tenant:davit-sync")
	k.status("TrustDomain tenant/other", "2 forbidden: .*kubectl create clusterrolebinding .*")
	k.status("KubernetesService tenant/spy", "2 forbidden: .* -n private .*")
	k.expect("configmaps tenant/app", "", "absent")

	k.put("rolebindings.rbac.authorization.k8s.io tenant/sync", `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding,
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: davit-sync}, subjects: [{kind: ServiceAccount, name: davit-sync, namespace: tenant}]}`)
	k.status(record, "1 OK")
	k.delete("configmaps tenant/app")
	k.await("configmaps tenant/app", "{.data.a}", "x")
	k.expect("KubernetesServiceInstance tenant/", "{.items[*].spec.name}", "")
	k.expect("namespaces other", "", "absent")
	// The grant goes with the namespace, and the records must not hold it up.
	k.delete("namespaces tenant")
	k.gone("namespaces tenant")
}

func imports(k kube) {
	for _, namespace := range []string{"importer", "left", "right", "unselected"} {
		k.namespace(namespace)
	}
	k.grant("importer")
	k.pod("left/twin")
	k.pod("unselected/twin")
	k.record("KubernetesService importer/cluster", "{namespaces: [left, right]}")
	k.pod("right/twin")
	k.put("deployments.apps left/shop", deployment("shop", ""))
	const instances, names = "KubernetesServiceInstance importer/", "{.items[*].spec.name}"
	k.await(instances, "{range .items[*]}{.spec.name} {.spec.xos_managed} {.status.last_event_sent} {.status.need_event} {.status.pod_ip};{end}",
		`shop-\S+ false (created|updated) false [0-9.]+;(twin false created false ;){2}`)
	k.expect("Slice importer/", `{.items[?(@.spec.controller_kind=="Deployment")].spec.name}`, "shop")
	k.expect("TrustDomain importer/", names, "left right")
	k.expect("Principal importer/", names, "default default")
	k.expect("Image importer/", `{.items[?(@.spec.name=="registry.example:5000/app")].spec.tag}`, "v1")
	k.expect("pods left/twin", "{.metadata.finalizers}", "")

	record := "KubernetesServiceInstance importer/" + strings.Fields(k.show(instances, "{.items[*].metadata.name}"))[1]
	uid := k.show(record, "{.metadata.uid}")
	k.delete(record)
	eventually(k.T, func() error { return differs(k.show(record, "{.metadata.uid}"), uid, "absent") })
	k.delete("pods left/twin", "pods right/twin")
	k.await(instances, names, `shop-\S+`)
	k.delete("KubernetesService importer/cluster")
	k.await(instances, names, "")
	k.await("TrustDomain importer/", names, "")
	k.expect("deployments.apps left/shop", "{.status.availableReplicas}", "1")
}
