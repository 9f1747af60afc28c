package gen_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"davit.dev/davit/internal/schema"
	"davit.dev/davit/internal/testkit"
)

func throughPkl(t *testing.T, dir string, trials []trial) []outcome {
	var source strings.Builder
	source.WriteString("import \"pkl:test\"\nlocal function attempt(it) = test.catchOrNull(it) ?? it.apply()\nresults = new Listing {\n")
	for _, trial := range trials {
		value := maps.Clone(trial.value)
		delete(value, "apiVersion")
		delete(value, "kind")
		for _, name := range []string{"output", "explicitNull", "String"} {
			if field, has := value[name]; has {
				value[name+"_"] = field
				delete(value, name)
			}
		}
		fmt.Fprintf(&source, "attempt(() -> (import(%q)) %s.output.text)\n", moduleOf(trial.kind)+".pkl", pklBody(value, trial.kind.Root, true))
	}
	driver := testkit.Write(t, filepath.Join(dir, "trials.pkl"), source.String()+"}\noutput { value = results }")
	return parseOutcomes(t, succeed(t, exec.Command(testkit.Program(t, "pkl"), "eval", "-f", "json", driver)))
}

// pklBody writes a value as a person would: amending where the schema has a class, a Mapping or a Listing.
func pklBody(value any, t *schema.Type, properties bool) string {
	var members []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			text, amends := pklValue(item, t.Elem)
			if amends {
				text = "new " + text
			}
			members = append(members, text)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			name, inner := "["+pklString(key)+"]", t.Elem
			if field := t.Field(key); field != nil {
				inner = field.Type
			}
			if properties {
				name = "`" + key + "`"
			}
			text, amends := pklValue(value[key], inner)
			if value[key] == nil && keepsNull(t, key) {
				text = `new RenderDirective { text = " null" }`
			}
			if !amends {
				text = "= " + text
			}
			members = append(members, name+" "+text)
		}
	}
	return "{ " + strings.Join(members, "; ") + " }"
}

// keepsNull reports whether the module offers explicitNull for a key.
func keepsNull(t *schema.Type, key string) bool {
	if field := t.Field(key); field != nil {
		return field.Type.Nullable && (field.Required || field.Default != nil)
	}
	return t.Shape == schema.Any || t.Shape == schema.Map && t.Elem.Nullable
}

func pklValue(value any, t *schema.Type) (text string, amends bool) {
	if t == nil {
		t = &schema.Type{}
	}
	switch value := value.(type) {
	case string:
		return pklString(value), false
	case []any:
		if t.Shape == schema.Array {
			return pklBody(value, t, false), true
		}
		return "new Listing " + pklBody(value, &schema.Type{}, false), false
	case object:
		undeclared := slices.ContainsFunc(slices.Collect(maps.Keys(value)), func(key string) bool {
			return t.Field(key) == nil && t.TakesUnknown() || strings.Contains(key, "`")
		})
		if t.Shape == schema.Map || t.Shape == schema.Object && !t.FreeForm() && !undeclared {
			return pklBody(value, t, t.Shape == schema.Object), true
		}
		return "new Mapping " + pklBody(value, &schema.Type{}, false), false
	}
	return toJSON(value), false
}

func pklString(text string) string {
	return regexp.MustCompile(`\\\\|\\u[0-9a-f]{4}`).ReplaceAllStringFunc(toJSON(text), func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return `\u{` + escape[2:] + `}`
	})
}
