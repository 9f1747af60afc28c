package readiness

import (
	"cmp"
	"fmt"
	"maps"

	"davit.dev/davit/internal/diag"
)

// parentName identifies what a Gateway API route attaches to, with the defaults filled in.
func parentName(route, ref Fields) string {
	namespace := cmp.Or(ref.Text("namespace"), route.Text("metadata", "namespace"))
	name := diag.ObjectName(cmp.Or(ref.Text("kind"), "Gateway"), namespace, ref.Text("name"))
	if section := ref.Text("sectionName"); section != "" {
		name += ", section " + section
	}
	if port, ok := ref.Int("port"); ok {
		name += fmt.Sprint(", port ", port)
	}
	return name
}

// matchParents sets a route's status against the parents that its spec names, each of which reports by itself.
// It returns the status without the entries that former parents have left, and the parents that have yet to report.
func matchParents(route, status Fields) (current Fields, silent []string) {
	refs := route.List("spec", "parentRefs")
	if len(refs) == 0 || status["parents"] == nil {
		return status, nil
	}
	var entries []any
	for _, ref := range refs {
		name, before := parentName(route, ref), len(entries)
		for _, entry := range status.List("parents") {
			if parentName(route, entry.Map("parentRef")) == name && len(entry.List("conditions")) > 0 {
				entries = append(entries, map[string]any(entry))
			}
		}
		if len(entries) == before {
			silent = append(silent, name)
		}
	}
	current = maps.Clone(status)
	current["parents"] = entries
	return current, silent
}
