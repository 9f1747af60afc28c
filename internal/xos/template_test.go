package xos

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"
)

func TestImagesSplitAndJoin(t *testing.T) {
	for reference, want := range map[string][2]string{
		"busybox":                      {"busybox", ""},
		"registry.example:5000/a/b":    {"registry.example:5000/a/b", ""},
		"registry.example:5000/a/b:v1": {"registry.example:5000/a/b", "v1"},
		"a@sha256:00":                  {"a", "sha256:00"},
		"a:v1@sha256:00":               {"a", "v1@sha256:00"},
	} {
		name, tag := splitImage(reference)
		joined := imageReference(newImport(kindImage, "", map[string]any{"name": name, "tag": tag}))
		if [2]string{name, tag} != want || joined != reference {
			t.Errorf("%s gives %q and %q, and then %s", reference, name, tag, joined)
		}
	}
}

func TestAnyTextGivesALabel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		label := asLabel(rapid.StringN(1, 300, -1).Draw(t, "text"))
		if problems := validation.IsDNS1123Label(label); len(problems) > 0 {
			t.Fatal(label, problems)
		}
	})
}
