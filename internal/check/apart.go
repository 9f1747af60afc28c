package check

import (
	"context"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

// Opinion is the offline answer to one object, for a caller that can let a real server overrule part of it.
type Opinion struct {
	// Verdict and Server are what the API server is expected to say.
	Verdict Verdict
	Server  []diag.Finding
	// Beyond come from rules that no server applies.
	Beyond []diag.Finding
}

// CheckApart is Check with an Opinion for each object, by index, and the findings of rules over the whole bundle.
func (c *Checker) CheckApart(ctx context.Context, objects []*manifest.Object, old []map[string]any) ([]Opinion, []diag.Finding) {
	opinions := make([]Opinion, len(objects))
	onAllCores(ctx, len(objects), func(i int) {
		opinions[i].Verdict, opinions[i].Server = c.asServer(ctx, objects[i], old[i])
		opinions[i].Beyond = c.beyondServer(objects[i], old[i])
	})
	return opinions, c.checkTogether(objects)
}
