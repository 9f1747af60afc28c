package xos

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/testkit"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Parallel()
	models := filepath.Join(testkit.Root(), "api", "xos")
	if result := testkit.Run(t, "gen", "crd", models, "--out", filepath.Join(testkit.Root(), "api", "crds"), "--check"); result.Status != 0 || result.Stderr != "" {
		t.Errorf("run go generate ./api/xos: %s", result.Output())
	}
	dir := t.TempDir()
	if result := testkit.Run(t, "gen", "go", models, "--out", dir); result.Status != 0 {
		t.Fatal(result.Output())
	}
	files, err := filepath.Glob(filepath.Join(dir, "xos.davit.dev", "v1", "*.go"))
	if err != nil || len(files) == 0 {
		t.Fatal("no Go files", err)
	}
	for _, file := range files {
		want, _ := os.ReadFile(file)
		if got, err := os.ReadFile(filepath.Join(models, "v1", filepath.Base(file))); err != nil || string(got) != string(want) {
			t.Errorf("run go generate ./api/xos: v1/%s is stale", filepath.Base(file))
		}
	}
}

func TestRealModelsGiveCRDsThatTheServerAccepts(t *testing.T) {
	t.Parallel()
	corpus := testkit.Shared(t, "corpus", "seeds", "xproto")
	inputs, _ := filepath.Glob(filepath.Join(corpus, "*.xproto"))
	service, _ := filepath.Glob(filepath.Join(testkit.Shared(t, "seeds"), "000_*"))
	k := connect(t, testkit.StartSandbox(t, "--bare"))
	// Each alone, on davit's own bases, and then all together.
	for _, input := range append(append(inputs, service[0]), corpus) {
		dir := t.TempDir()
		result := testkit.Run(t, "gen", "crd", input, "--out", dir)
		if result.Status != 0 {
			t.Fatal(result.Output())
		}
		if reported := strings.Contains(result.Stderr, "policy slice_policy is not carried over"); reported != (input == corpus || filepath.Base(input) == "core.xproto") {
			t.Errorf("%s: %s", input, result.Stderr)
		}
		k.mustRun("apply", dir)
	}
	subscriber := func(tag string) testkit.Result {
		return k.davit("apply", "--no-wait", writeFile(t, "record.yaml", `{apiVersion: rcord.xos.davit.dev/v1, kind: RCORDSubscriber, metadata: {name: a},
 spec: {owner: o, onu_device: d, tech_profile_id: 64, upstream_bps: u, downstream_bps: d, c_tag: `+tag+`}}`))
	}
	if result := subscriber("5000"); result.Status != 1 || !strings.Contains(result.Output(), "4096") {
		t.Error(result.Output())
	}
	if result := subscriber("5"); result.Status != 0 {
		t.Fatal(result.Output())
	}
	k.expect("rcordsubscribers.rcord.xos.davit.dev default/a", "{.spec.status} {.spec.xos_managed}", "enabled true")
}

func TestABadModelWritesNothing(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "out")
	result := testkit.Run(t, "gen", "crd", writeFile(t, "bad.xproto", "message Good {}\nmessage Bad {\n  optional strng a = 1;\n}"), "--out", out)
	if _, err := os.Stat(out); err == nil || result.Status != 1 || !strings.Contains(result.Stderr, "bad.xproto:3:12") {
		t.Errorf("status %d: %s", result.Status, result.Output())
	}
}
