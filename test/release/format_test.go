package release_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// formatOneOpens holds the stored layout still: this record is spelt out, not made by today's code.
func formatOneOpens(p place) {
	pack := func(text string) []byte {
		var packed bytes.Buffer
		zip := gzip.NewWriter(&packed)
		_, _ = zip.Write([]byte(text))
		_ = zip.Close()
		return packed.Bytes()
	}
	store := func(name, role, release, text string) {
		data := []byte(text)
		if role == "part" {
			data = pack(text)
		}
		_, err := p.client.Typed.CoreV1().Secrets(p.namespace).Create(context.Background(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"davit.dev/release-name": release, "davit.dev/release-role": role}},
			Type:       "davit.dev/release", Data: map[string][]byte{"release": data},
		}, metav1.CreateOptions{})
		if err != nil {
			p.Fatal(err)
		}
	}
	stale, err := p.client.Typed.CoreV1().ConfigMaps(p.namespace).Create(context.Background(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "stale", Annotations: map[string]string{"davit.dev/release": "format/app"}},
	}, metav1.CreateOptions{})
	if err != nil {
		p.Fatal(err)
	}
	store("davit.app.one", "part", "app", `[{"file": "a.yaml", "line": 1, "object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c0"}, "data": {"value": "kept"}}}]`)
	two := base64.StdEncoding.EncodeToString(pack(`[{"object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "stale"}}}]`))
	store("davit.app.all", "part", "app", `[{"apiVersion": "v1", "kind": "ConfigMap", "namespace": "format", "name": "stale", "uid": "`+string(stale.UID)+`"}]`)
	store("davit.app", "head", "app", `{"format": 1, "installed": true, "inventory": {"parts": ["davit.app.all"]}, "revisions": [
		{"revision": 1, "status": "succeeded", "time": "2027-01-01T00:00:00Z", "user": "ci", "commit": "0123abc", "objects": 1, "digest": "a", "bundle": {"parts": ["davit.app.one"]}},
		{"revision": 2, "status": "failed", "time": "2027-01-01T01:00:00Z", "user": "ci", "objects": 1, "digest": "b", "bundle": {"data": "`+two+`"}}]}`)

	p.expect(p.davit(0, "history", "--name", "app").Stdout, "2027-01-01T00:00:00Z", "0123abc")
	p.davit(0, "rollback", "--name", "app", "--dry-run", "--to", "2")
	p.davit(0, "rollback", "--name", "app")
	if _, values := p.configMaps(); len(values) != 1 || values["c0"] != "kept" {
		p.Errorf("the cluster has %v", values)
	}

	store("davit.future", "head", "future", `{"format": 2, "revisions": "another shape"}`)
	p.expect(p.davit(2, "apply", "--name", "future", p.file(configMapBundle("f", 1, "1"))).Stderr, "format 2", "upgrade davit")
	store("davit.damaged", "head", "damaged", "{")
	listed := p.davit(0, "list")
	p.expect(listed.Stdout, "app")
	p.expect(listed.Stderr, "release format/future is left out", "release format/damaged is left out")
}
