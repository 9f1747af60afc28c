package lint

import (
	"fmt"
	"strings"
	"testing"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n---\n", apiVersion, kind, metadata, rest)
}

func deployment(metadata, container, pod string) string {
	return object("apps/v1", "Deployment", metadata, fmt.Sprintf("spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, %s}], %s}}}", container, pod))
}

func serviceWith(port string) string {
	return object("v1", "Service", "name: web", "spec: {selector: {app: web}, ports: [{name: www, port: 80, "+port+"}]}")
}

func ingress(port string) string {
	return object("networking.k8s.io/v1", "Ingress", "name: web", "spec: {rules: [{http: {paths: [{backend: {service: {name: web, port: {"+port+"}}}}]}}]}")
}

func autoscaler(target string) string {
	return object("autoscaling/v2", "HorizontalPodAutoscaler", "name: web", "spec: {scaleTargetRef: {"+target+"}}")
}

func needs(selector string) string {
	return deployment("name: web", "env: [{name: A, valueFrom: {"+selector+"}}]", "")
}

func labelled(labels string) string {
	return object("v1", "Namespace", "name: shop, labels: {"+labels+"}", "")
}

func collect(t *testing.T, files ...string) []diag.Finding {
	t.Helper()
	c := NewCollector("default")
	var units []diag.Finding
	for i := 0; i < len(files); i += 2 {
		objects, findings := manifest.Parse(files[i], []byte(files[i+1]))
		if findings != nil {
			t.Fatal(findings)
		}
		c.Add("", objects)
		for _, object := range objects {
			units = append(units, Units(object)...)
		}
	}
	return append(c.Findings(""), units...)
}

func TestRules(t *testing.T) {
	web := deployment("name: web", "ports: [{name: http, containerPort: 80}]", "")
	settings := object("v1", "ConfigMap", "name: settings", "data: {color: red}")
	token := object("v1", "Secret", "name: token", "stringData: {value: x}")
	onHost := deployment("name: web, namespace: shop", "", "hostNetwork: true")
	const enforce, container = "pod-security.kubernetes.io/enforce", "spec.template.spec.containers[0]"
	for name, c := range map[string]struct{ text, want string }{
		"port name matches":      {web + serviceWith("targetPort: http"), ""},
		"port name differs":      {web + serviceWith("targetPort: htp"), "target-port spec.ports[0].targetPort did you mean `http`?"},
		"port protocol differs":  {web + serviceWith("targetPort: http, protocol: UDP"), "target-port spec.ports[0].targetPort that port is TCP"},
		"port by number":         {web + serviceWith("targetPort: 9"), ""},
		"pods not in the bundle": {serviceWith("targetPort: htp"), ""},
		"some pods have it":      {web + deployment("name: old", "", "") + serviceWith("targetPort: http"), ""},
		"sidecar has it":         {deployment("name: web", "", "initContainers: [{ports: [{name: http}]}]") + serviceWith("targetPort: http"), ""},
		"pods elsewhere":         {deployment("name: web, namespace: shop", "", "") + serviceWith("targetPort: http"), ""},
		"mesh adds ports":        {web + object("v1", "Namespace", "name: default, labels: {istio-injection: enabled}", "") + serviceWith("targetPort: envoy"), ""},

		"key present":         {settings + needs("configMapKeyRef: {name: settings, key: color}"), ""},
		"key missing":         {settings + needs("configMapKeyRef: {name: settings, key: colour}"), "missing-key " + container + ".env[0].valueFrom.configMapKeyRef.key did you mean `color`?"},
		"key optional":        {settings + needs("configMapKeyRef: {name: settings, key: colour, optional: true}"), ""},
		"store of other kind": {settings + needs("secretKeyRef: {name: settings, key: colour}"), ""},
		"store to be filled":  {object("v1", "Secret", "name: token", "") + needs("secretKeyRef: {name: token, key: a}"), ""},
		"volume key":          {token + deployment("name: web", "", "volumes: [{secret: {secretName: token, items: [{key: a}]}}]"), "missing-key spec.template.spec.volumes[0].secret.items[0].key"},
		"projected key":       {token + deployment("name: web", "", "volumes: [{projected: {sources: [{secret: {name: token, items: [{key: a}]}}]}}]"), "missing-key spec.template.spec.volumes[0].projected.sources[0].secret.items[0].key"},

		"ingress matches":    {serviceWith("") + ingress("number: 80"), ""},
		"ingress number":     {serviceWith("targetPort: 8080") + ingress("number: 8080"), "ingress-port spec.rules[0].http.paths[0].backend.service.port.number did you mean `80`?"},
		"ingress name":       {serviceWith("") + ingress("name: http"), "ingress-port spec.rules[0].http.paths[0].backend.service.port.name did you mean `www`?"},
		"ingress to outside": {object("v1", "Service", "name: web", "spec: {type: ExternalName}") + ingress("number: 80"), ""},
		"ingress alone":      {ingress("number: 80"), ""},

		"scaler matches":   {web + autoscaler("apiVersion: apps/v1, kind: Deployment, name: web"), ""},
		"scaler kind":      {web + autoscaler("apiVersion: apps/v1, kind: StatefulSet, name: web"), "scale-target spec.scaleTargetRef.kind did you mean `Deployment`?"},
		"scaler group":     {web + autoscaler("apiVersion: v1, kind: Deployment, name: web"), "scale-target spec.scaleTargetRef.apiVersion"},
		"scaler DaemonSet": {autoscaler("apiVersion: apps/v1, kind: DaemonSet, name: web"), "scale-target spec.scaleTargetRef.kind"},
		"scaler Rollout":   {web + autoscaler("apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web"), ""},

		"security refuses":   {labelled(enforce+": baseline") + onHost, "pod-security spec.template.spec"},
		"security allows":    {labelled(enforce+": baseline") + deployment("name: web, namespace: shop", "", ""), ""},
		"security restricts": {labelled(enforce+": restricted") + deployment("name: web, namespace: shop", "", ""), "pod-security spec.template.spec"},
		"security warns":     {labelled("pod-security.kubernetes.io/warn: restricted") + onHost, ""},

		"memory in m":       {deployment("name: web", "resources: {limits: {memory: 500m, cpu: 500m}}", ""), "memory-unit " + container + ".resources.limits[memory] did you mean `500Mi`?"},
		"memory as printed": {deployment("name: web", "resources: {limits: {memory: 1181116006400m}}", ""), ""},
		"CPU in bytes":      {deployment("name: web", "resources: {requests: {cpu: 2Gi, memory: 2Gi}}", ""), "cpu-unit " + container + ".resources.requests[cpu]"},
		"quota":             {object("v1", "ResourceQuota", "name: a", "spec: {hard: {limits.cpu: 1k, requests.storage: 5m}}"), "memory-unit spec.hard[requests.storage]"},

		"exact repeat":     {settings + strings.Replace(settings, "name: settings", "name: settings, namespace: default", 1), ""},
		"hook of one name": {settings + object("v1", "ConfigMap", "name: settings, annotations: {helm.sh/hook: pre-install}", ""), ""},
		"differing repeat": {settings + strings.Replace(settings, "red", "blue", 1), "duplicate-object metadata.name"},
	} {
		var got []string
		for _, f := range collect(t, "app.yaml", c.text) {
			got = append(got, f.Rule+" "+f.Field+" "+f.Fix)
		}
		if c.want == "" && got != nil || c.want != "" && (len(got) != 1 || !strings.HasPrefix(got[0], c.want)) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestUnrelatedAppsRaiseNoAlarm(t *testing.T) {
	settings, user := object("v1", "ConfigMap", "name: settings", "data: {a: b}"), needs("configMapKeyRef: {name: settings, key: c}")
	if got := collect(t, "blog/all.yaml", settings+deployment("name: blog", "", ""), "shop/all.yaml", user); got != nil {
		t.Errorf("two apps: %v", got)
	}
	if got := collect(t, "config/settings.yaml", settings, "workloads/web.yaml", user); len(got) != 1 {
		t.Errorf("one app in two directories: %v", got)
	}
}

func TestARepeatNamesTheFirstDefinition(t *testing.T) {
	red, blue := object("v1", "ConfigMap", "name: a", "data: {a: red}"), object("v1", "ConfigMap", "name: a", "data: {a: blue}")
	findings := collect(t, "app.yaml", red+red+blue)
	if len(findings) != 1 || findings[0].Line != 5 || !strings.Contains(findings[0].Message, "app.yaml:1") {
		t.Errorf("found %v", findings)
	}
}
