package release_test

import (
	"os"
	"path/filepath"

	"davit.dev/davit/internal/testkit"
)

func brokenProgramIsNotPruned(p place) {
	testkit.Program(p, "nickel")
	dir := filepath.Dir(p.file(configMapBundle("plain", 1, "1")))
	write := func(value string) {
		program := `let called = "computed" in {apiVersion = "v1", kind = "ConfigMap", metadata.name = called, data = {` + value + `}}`
		if err := os.WriteFile(filepath.Join(dir, "app.ncl"), []byte(program), 0o600); err != nil {
			p.Fatal(err)
		}
	}
	write(`value = "1"`)
	p.davit(0, "apply", "--name", "app", dir)
	write(`value | String`)
	p.expect(p.davit(2, "apply", "--name", "app", dir).Stderr, "app.ncl used to give objects")
	if _, values := p.configMaps(); values["computed"] != "1" {
		p.Errorf("the cluster has %v", values)
	}
}
