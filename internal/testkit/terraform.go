package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// TerraformEnv returns the variables under which tofu and terraform install
// davit's provider from a local mirror, and contact nothing.
func TerraformEnv(t testing.TB) []string {
	t.Helper()
	return ProviderEnv(t, Build(t, "terraform-provider-davit"))
}

// ProviderEnv is TerraformEnv for a given build of the provider.
func ProviderEnv(t testing.TB, provider string) []string {
	t.Helper()
	mirror := t.TempDir()
	dir := filepath.Join(mirror, "davit.dev", "davit", "davit", "0.1.0", runtime.GOOS+"_"+runtime.GOARCH)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(provider, filepath.Join(dir, filepath.Base(provider))); err != nil {
		t.Fatal(err)
	}
	settings := filepath.Join(mirror, "cli.tfrc")
	text := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", mirror)
	if err := os.WriteFile(settings, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return []string{"TF_CLI_CONFIG_FILE=" + settings, "CHECKPOINT_DISABLE=1", "TF_CLI_ARGS=-no-color", "TF_INPUT=0", "DAVIT_CRDS="}
}
