package xos

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/secret"
	"davit.dev/davit/internal/xos/podevents"
)

func syncConfigMap(p *pass) error {
	data, err := parseData(p.text("data"))
	if err != nil {
		return err
	}
	return p.syncData("ConfigMap", data)
}

func syncSecret(p *pass) error {
	data, err := p.secretData()
	if err != nil {
		return err
	}
	return p.syncData("Secret", data)
}

func (p *pass) secretData() (map[string]any, error) {
	if name := p.text("secret_ref"); name != "" {
		if p.text("data") != "" {
			return nil, failure("set data or secret_ref, not both")
		}
		source, err := p.look(newObject("Secret", p.GetNamespace(), name))
		if err != nil {
			return nil, err
		} else if source == nil {
			return nil, waiting("waiting for Secret %s, which does not exist in namespace %s", name, p.GetNamespace())
		}
		p.secrets = secret.Values(source.Object)
		return field[map[string]any](source.Object, "data"), nil
	}
	data, err := parseData(p.text("data"))
	for _, name := range slices.Sorted(maps.Keys(data)) {
		value, err := base64.StdEncoding.DecodeString(data[name].(string))
		if err != nil {
			return nil, failure("data: the value of %q is not base64", name)
		}
		data[name] = base64.StdEncoding.EncodeToString(value) // as the server will give it back
	}
	return data, err
}

// parseData says where a fault is without quoting it, since it may be in a secret.
func parseData(text string) (map[string]any, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var data map[string]any
	var syntax *json.SyntaxError
	if err := json.Unmarshal([]byte(text), &data); errors.As(err, &syntax) {
		return nil, failure(`data is not valid JSON at byte %d; write a dictionary such as {"key": "value"}`, syntax.Offset)
	} else if err != nil {
		return nil, failure(`data is not a JSON dictionary; write one such as {"key": "value"}`)
	}
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if _, ok := data[name].(string); !ok {
			return nil, failure("data: the value of %q is not a string; put it in quotes", name)
		}
	}
	return data, nil
}

func (p *pass) syncData(kind string, data map[string]any) error {
	namespace, err := p.namespaceOf(p.record)
	if err != nil {
		return err
	}
	want := newObject(kind, namespace, p.name())
	want.Object["data"] = data
	live, err := p.obtain(want)
	switch {
	case err != nil:
		return err
	case !p.made(live) && live.GetAnnotations()[podevents.RecordAnnotation] != "":
		return notOurs(live)
	case !p.made(live):
		return p.lendKeys(live, data)
	case !maps.Equal(field[map[string]any](live.Object, "data"), data):
		live.Object["data"] = data
		_, err = p.update(live)
	}
	return err
}

// lendKeys sets the record's keys in a ConfigMap or Secret that it only found.
// Server-side apply keeps them apart from others' keys, which are never changed or removed.
func (p *pass) lendKeys(live *object, data map[string]any) error {
	manager := fieldManager + "-" + digest(p.key().String())
	var lent map[string]any
	for _, entry := range field[[]any](live.Object, "metadata", "managedFields") {
		if entry, _ := entry.(map[string]any); entry["manager"] == manager {
			lent = field[map[string]any](entry, "fieldsV1", "f:data")
		}
	}
	same := len(lent) == len(data)
	for name, value := range data {
		same = same && lent["f:"+name] != nil && field[any](live.Object, "data", name) == value
	}
	if same {
		return nil
	}
	want := newObject(live.GetKind(), live.GetNamespace(), live.GetName())
	want.SetUID(live.GetUID())
	if len(data) > 0 {
		want.Object["data"] = data
		if err := p.claim([]entry{entryOf(want)}); err != nil {
			return err
		}
	}
	applied, err := p.api(want).Apply(p.ctx, want.GetName(), want, metav1.ApplyOptions{FieldManager: manager})
	if apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
		return failure("%s was not made by this record, and has other values for its keys: %v", describe(live), err)
	}
	return p.written("add keys to", want, applied, err)
}
