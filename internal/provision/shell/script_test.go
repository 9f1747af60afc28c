package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func FuzzValuesStayText(f *testing.F) {
	for _, value := range []string{"", "plain", `it's "$(false)" ` + "`false`\n\\", "'; exit 1; '", "-n *"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if strings.ContainsRune(value, 0) {
			return // refused by the check
		}
		// The lock needs root, and has no part in this.
		script := Script{Body: `locked() { "$@"; }; show() { printf '%s|%s' "$value" "$1"; }`, Vars: Vars{"owner": "", "value": value}, Args: []string{value}}
		cmd := exec.Command("sh", "-s")
		cmd.Stdin = strings.NewReader(script.Text("show"))
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != value+"|"+value {
			t.Errorf("%q came out as %q, %v", value, out, err)
		}
	})
}
