package xos

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/secret"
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
		p.state.learnSecrets(secret.Values(source.Object))
		return document.Field[map[string]any](source.Object, "data"), nil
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
	if text = document.Text([]byte(text)); strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var data map[string]any
	duplicates, err := kjson.UnmarshalStrict([]byte(text), &data, kjson.DisallowDuplicateFields)
	if isSyntax, offset := kjson.SyntaxErrorOffset(err); isSyntax {
		return nil, failure(`data is not valid JSON at byte %d; write a dictionary such as {"key": "value"}`, offset)
	} else if err != nil {
		return nil, failure(`data is not a JSON dictionary; write one such as {"key": "value"}`)
	} else if len(duplicates) > 0 {
		return nil, failure("data: %s", duplicates[0])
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
	case !p.made(live) && p.makerOf(live) != "":
		return p.notOurs(live)
	case !p.made(live):
		return p.lendKeys(live, data)
	case !maps.Equal(document.Field[map[string]any](live.Object, "data"), data):
		live.Object["data"] = data
		_, err = p.update(live)
	}
	return err
}

// lendKeys sets the record's keys in a ConfigMap or Secret that it only found. Others' keys
// are never changed or removed. Server-side apply would not do: it overwrites and drops
// keys that have no manager, such as those that were applied as stringData.
func (p *pass) lendKeys(live *object, data map[string]any) error {
	// An annotation lists the record's keys, since an edit makes a key the editor's in managedFields.
	id := digest(p.key().String())
	manager, annotation := fieldManager+"-"+id, group+"/keys-"+id
	listed := live.GetAnnotations()[annotation]
	before, after := document.Field[map[string]any](live.Object, "data"), map[string]any{}
	maps.Copy(after, before)
	for name := range strings.SplitSeq(listed, ",") {
		// A key that someone else has since applied too is theirs from then on.
		if len(managersOf(live, "f:data", "f:"+name)) <= 1 {
			delete(after, name)
		}
	}
	var lent []string
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if theirs, taken := after[name]; !taken {
			after[name], lent = data[name], append(lent, name)
		} else if theirs != data[name] {
			return failure("%s was not made by this record, and has other values for its keys: %s", describe(live), name)
		}
	}
	if inventory := []entry{entryOf(live)}; len(lent) > 0 && !slices.Equal(inventory, p.state.inventory()) {
		if err := p.claim(inventory); err != nil {
			return err
		}
	}
	if maps.Equal(before, after) && listed == strings.Join(lent, ",") {
		return nil
	}
	live.Object["data"] = after
	annotate(live, annotation, strings.Join(lent, ","))
	updated, err := p.api(live).Update(p.ctx, live, metav1.UpdateOptions{FieldManager: manager})
	return p.written("set keys in", live, updated, err)
}
