package gen_test

import (
	"bufio"
	"compress/gzip"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"davit.dev/davit/internal/schema"
	"davit.dev/davit/internal/testkit"
)

// verdict is a real API server's answer for an object.
type verdict struct {
	Source  string   `json:"source"`
	Change  string   `json:"change"`
	Valid   bool     `json:"valid"`
	Fields  []string `json:"fields"`
	Message string   `json:"message"`
	Object  object   `json:"object"`
}

func readVerdicts(t *testing.T, kinds map[string]*schema.Kind) (verdicts []verdict) {
	t.Helper()
	text, err := gzip.NewReader(strings.NewReader(read(t, testkit.Shared(t, "corpus", "verdicts.jsonl.gz"))))
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, 1<<24)
	for lines.Scan() {
		var v verdict
		if err := kjson.Unmarshal(lines.Bytes(), &v); err != nil {
			t.Fatal(err)
		}
		if kinds[kindName(v.Object)] != nil {
			verdicts = append(verdicts, v)
		}
	}
	return verdicts
}

// schemaFault matches the server's words for faults other than CEL's and metadata's.
var schemaFault = regexp.MustCompile(`failed to create typed patch object \([^)]*\): (errors:\s+)?\.(?:[^m]|m[^e])|` +
	`\b(spec|status|driver|deletionPolicy)\S*: (Required value|Unsupported value|Too long|Too many|Duplicate value)|in body |must validate|should be a non-negative`)

func TestObjectsGetTheServersVerdictAndComeBackEqual(t *testing.T) {
	paths := glob(t, "operators/*/crds")
	if !testkit.Full() {
		paths = slices.Concat(glob(t, "operators/gateway-api/crds"), glob(t, "operators/network-policy-api/crds"), glob(t, "operators/cert-manager/crds"))
	}
	kinds, _ := kindsIn(t, paths...)
	verdicts := sample(slices.DeleteFunc(readVerdicts(t, kinds), func(v verdict) bool {
		return !v.Valid && !schemaFault.MatchString(v.Message)
	}), 300)
	var trials []trial
	for _, v := range verdicts {
		trials = append(trials, trial{kinds[kindName(v.Object)], v.Object, v.Valid})
	}
	for target := range targets {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			var valid, invalid, refused, unset int
			for i, got := range send(t, target, trials, paths...) {
				switch v := verdicts[i]; {
				case v.Valid:
					valid++
					if want := stored(v.Object, trials[i].kind.Root); toJSON(stored(got.value, trials[i].kind.Root)) != toJSON(want) {
						t.Errorf("%s (%s): %.600s\n got %s\nwant %s", v.Source, v.Change, got.refusal, toJSON(got.value), toJSON(want))
					}
				case target == "go":
				case got.refusal != "":
					invalid, refused = invalid+1, refused+1
				case target == "pkl" && onlyNulls(v.Message) && toJSON(got.value) == toJSON(withoutNulls(v.Object)):
					// In Pkl, null is how an optional field is left out, so the fault cannot be written.
					unset++
				default:
					invalid++
					t.Logf("let through %s (%s): %.300s", v.Source, v.Change, v.Message)
				}
			}
			t.Logf("%d valid; %d of %d invalid refused; %d with a null that was left out", valid, refused, invalid, unset)
			if valid == 0 || refused*100 < invalid*98 {
				t.Error("want valid objects, and 98% of the invalid refused")
			}
		})
	}
}

func onlyNulls(message string) bool { return strings.Contains(message, `Invalid value: "null"`) }

func withoutNulls(value any) any { return stored(value, nil) }

// stored drops the nulls that the server takes as absence: those it replaces
// with a default, and those in metadata. With no type, it drops every null field.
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
			if fields[key] = stored(field, inner); field == nil && (inner == nil || inner.Default != nil && !inner.Nullable || t.ID != "") {
				delete(fields, key)
			}
		}
		return fields
	}
	return value
}

func member(t *schema.Type, key string) *schema.Type {
	switch {
	case t == nil:
		return nil
	case t.Elem != nil:
		return t.Elem
	case t.Field(key) != nil:
		return t.Field(key).Type
	}
	return &schema.Type{}
}
