package cli

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// gitCommit is the commit checked out around path, with "-dirty" if tracked
// files differ from it. It is empty outside a repository, or without git.
func gitCommit(path string) string {
	if path == "" {
		return ""
	}
	if !isDirectory(path) {
		path = filepath.Dir(path)
	}
	out, _ := exec.Command("git", "-C", path, "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*").Output()
	return strings.TrimSpace(string(out))
}
