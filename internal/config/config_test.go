package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func settings(t *testing.T, text string) (*File, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile(Name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.MkdirAll(filepath.Join("apps", "other", ".git"), 0o700); err != nil {
		t.Fatal(err)
	}
	return Find(filepath.Join("apps", "web.yaml"))
}

func TestSettings(t *testing.T) {
	f, err := settings(t, `
kubeVersion: 1.40
crds: vendor/crds
exclude: [tmp/, /top.yaml, "*.draft.yaml", "apps/**/old"]
contexts:
  .: [dev, kind]
  "apps/*/prod": prod
`)
	if err != nil || f.KubeVersion != "1.40" || !slices.Equal(f.CRDs, []string{"vendor/crds"}) {
		t.Fatalf("got %+v, %v", f, err)
	}
	for path, want := range map[string]bool{
		"a/tmp/b.yaml": true, "tmp.yaml": false, "top.yaml": true, "a/top.yaml": false, "a/b.draft.yaml": true,
		"apps/old/a.yaml": true, "apps/a/b/old": true, "old": false, "../tmp/a.yaml": false,
	} {
		if f.Excludes(path) != want {
			t.Errorf("excluding %s: want %v", path, want)
		}
	}
	for use, want := range map[[2]string]bool{
		{"apps/web/prod/a.yaml", "prod"}: true, {"apps/web/prod", "dev"}: false, {"apps/web/production", "prod"}: false,
		{"apps/web", "kind"}: true, {"apps/web", ""}: false, {"../elsewhere", "prod"}: true,
	} {
		if err := f.AllowContext(use[0], use[1]); (err == nil) != want {
			t.Errorf("%v: got %v", use, err)
		}
	}
	if other, err := Find(filepath.Join("apps", "other")); err != nil || other.Path != "" {
		t.Errorf("another repository got %+v, %v", other, err)
	}
}

func TestFaultsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"crd: a":                 `:1:1: unknown setting "crd"`,
		"version: 2":             ":1:10: this davit reads version 1",
		"silence: {a: b}":        ":1:10: expected a string or a list",
		"exclude: a\nexclude: b": ":2:1: duplicate key \"exclude\"",
		"exclude: ['!a']":        ":1:10: \"!a\" is not a path",
		"contexts: [prod]":       ":1:11: expected lines",
		"a: 1\n b: 2":            ":2:2: not valid YAML",
		"crds:\n\t- a":           "indent with spaces",
		"crds: a\n---\nrules: b": ":3:1: the settings must be one document",
		"kubeVersion:":           ":1:1: kubeVersion must be",
	} {
		if _, err := settings(t, text); err == nil || !strings.HasPrefix(err.Error(), Name) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
