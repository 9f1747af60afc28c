package xos

import (
	"encoding/base64"
	"strings"
	"testing"
)

// marker starts every secret. Its length is a multiple of three, so that its base64 starts theirs too.
const marker = "planted-marker-"

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func expectNoMarker(t *testing.T, place, text string) {
	t.Helper()
	for _, form := range []string{marker, encode(marker)} {
		if i := strings.Index(text, form); i >= 0 {
			t.Errorf("a secret is in %s: %q", place, text[max(0, i-200):i+len(form)])
		}
	}
}

// plantSecrets gives secrets to records, in good and bad ways, and returns what the cluster then says of them.
func (k kube) plantSecrets() string {
	secret := func(name, rest string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, " + rest + "}"
	}
	inline := func(data string) string { return "{trust_domain: default, data: '" + data + "'}" }
	k.record("TrustDomain default", "{}")
	k.put("secrets default/source", secret("source", "stringData: {key: "+marker+"source}"))
	k.put("secrets default/fixed", secret("fixed", "immutable: true, stringData: {key: "+marker+"theirs}"))
	for record, planted := range map[string]struct{ spec, code string }{
		"KubernetesSecret inline":     {inline(`{"key": "` + encode(marker+"inline") + `"}`), "1"},
		"KubernetesSecret copy":       {"{trust_domain: default, secret_ref: source}", "1"},
		"KubernetesSecret not-base64": {inline(`{"key": "` + marker + `"}`), "2"},
		"KubernetesSecret not-json":   {inline("key: " + marker), "2"},
		"KubernetesSecret bad-key":    {inline(`{"a b": "` + encode(marker) + `"}`), "2"},
		"KubernetesSecret fixed":      {inline(`{"other": "` + encode(marker+"ours") + `"}`), "2"},

		"KubernetesResourceInstance plain":      {definition(secret("plain", "stringData: {key: "+marker+"plain}")), "1"},
		"KubernetesResourceInstance not-base64": {definition(secret("a", "data: {key: "+marker+"}")), "2"},
		"KubernetesResourceInstance not-text":   {definition(secret("b", "stringData: {key: ["+marker+"]}")), "2"},
		"KubernetesResourceInstance not-yaml":   {definition(secret("c", "stringData: {key: *"+marker+"}")), "2"},
		"KubernetesResourceInstance bad-type": {
			definition(secret("d", "type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "+marker+"}")), "2",
		},
		"KubernetesResourceInstance taken": {definition(secret("source", "stringData: {key: "+marker+"taken}, type: other")), "2"},
	} {
		k.record(record, planted.spec)
		k.status(record, planted.code+" .*")
	}
	const told = "{.items[*].metadata} {.items[*].status}"
	return k.show("KubernetesSecret default/", told) + k.show("KubernetesResourceInstance default/", told) + k.show("events default/", "{.items}")
}
