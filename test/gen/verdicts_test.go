package gen_test

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/schema"
	"davit.dev/davit/internal/testkit"
)

// schemaFault matches the server's words for faults other than CEL's and metadata's.
var schemaFault = regexp.MustCompile(`failed to create typed patch object \([^)]*\): (errors:\s+)?\.(?:[^m]|m[^e])|` +
	`\b(spec|status|driver|deletionPolicy)\S*: (Required value|Unsupported value|Too long|Too many|Duplicate value)|in body |must validate|should be a non-negative`)

func TestObjectsGetTheServersVerdictAndComeBackEqual(t *testing.T) {
	paths := glob(t, "operators/*/crds")
	if !testkit.Full() {
		paths = slices.Concat(glob(t, "operators/gateway-api/crds"), glob(t, "operators/network-policy-api/crds"), glob(t, "operators/cert-manager/crds"))
	}
	kinds, _ := kindsIn(t, paths...)
	verdicts := sample(slices.DeleteFunc(testkit.Verdicts(t), func(v testkit.Verdict) bool {
		return !v.Valid && !schemaFault.MatchString(v.Message) || kinds[kindName(parseOutcome(string(v.Object)).value)] == nil
	}), 300)
	var trials []trial
	for _, v := range verdicts {
		value := parseOutcome(string(v.Object)).value
		trials = append(trials, trial{kinds[kindName(value)], value, v.Valid})
	}
	for target := range targets {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			var valid, refused int
			var unrefused []object
			for i, got := range send(t, target, trials, paths...) {
				switch v, root := verdicts[i], trials[i].kind.Root; {
				case v.Valid:
					valid++
					if back, want := toJSON(stored(got.value, root)), toJSON(stored(trials[i].value, root)); back != want {
						t.Errorf("%s (%s): %.600s\n got %s\nwant %s", v.Source, v.Change, got.refusal, back, want)
					}
				case got.refusal != "":
					refused++
				default:
					unrefused = append(unrefused, got.value)
				}
			}
			if valid == 0 {
				t.Error("no valid object was tried")
			}
			if target == "go" {
				return // Go's types hold no limits.
			}
			// What matters is the object that comes out. In Pkl, null is how a field is left out, and that may be valid.
			letThrough := 0
			for i, isValid := range validity(t, unrefused, paths...) {
				if !isValid {
					letThrough++
					t.Logf("let through %.300s", toJSON(unrefused[i]))
				}
			}
			t.Logf("%d valid; of the invalid, %d refused, %d came out valid, %d let through", valid, refused, len(unrefused)-letThrough, letThrough)
			if letThrough*50 > refused+len(unrefused) || target != "pkl" && letThrough != len(unrefused) {
				t.Error("want at most 2% of the invalid let through, and none changed except by Pkl")
			}
		})
	}
}

// validity asks davit check about each object.
func validity(t *testing.T, objects []object, crds ...string) (valid []bool) {
	t.Helper()
	if len(objects) == 0 {
		return nil
	}
	var documents []string
	for _, value := range objects {
		documents = append(documents, toJSON(value))
	}
	args := []string{"check", "-o", "json", testkit.Write(t, filepath.Join(t.TempDir(), "cases.yaml"), strings.Join(documents, "\n---\n"))}
	for _, path := range crds {
		args = append(args, "--crds", path)
	}
	judged, _ := parseOutcome(testkit.Run(t, args...).Stdout).value["objects"].([]any)
	if len(judged) != len(objects) {
		t.Fatalf("%d verdicts of %d", len(judged), len(objects))
	}
	for _, o := range judged {
		valid = append(valid, o.(object)["verdict"] == "valid")
	}
	return valid
}

// stored drops the nulls that the server takes as absence: those it replaces
// with a default, and those in metadata.
func stored(value any, t *schema.Type) any {
	switch value := value.(type) {
	case []any:
		items := slices.Clone(value)
		for i, item := range items {
			items[i] = stored(item, member(t, ""))
		}
		return items
	case object:
		fields := maps.Clone(value)
		for key, field := range value {
			inner := member(t, key)
			if fields[key] = stored(field, inner); field == nil && (inner.Default != nil && !inner.Nullable || t.ID != "") {
				delete(fields, key)
			}
		}
		return fields
	}
	return value
}

func member(t *schema.Type, key string) *schema.Type {
	switch {
	case t.Elem != nil:
		return t.Elem
	case t.Field(key) != nil:
		return t.Field(key).Type
	}
	return &schema.Type{}
}
