// Package input tests how commands read files and repositories, and how they report on them.
package input

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"davit.dev/davit/internal/testkit"
)

func TestScripts(t *testing.T) { testkit.Scripts(t, testscript.Params{Dir: "testdata"}) }

func TestWithRealSOPS(t *testing.T) {
	testkit.Program(t, "sops")
	testkit.Program(t, "age-keygen")
	testkit.Scripts(t, testscript.Params{Dir: "testdata/sops"})
}

func TestWithGit(t *testing.T) {
	testkit.Program(t, "git")
	testkit.Scripts(t, testscript.Params{Dir: "testdata/git"})
}
