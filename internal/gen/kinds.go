package gen

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/schema"
)

// Distinct sorts kinds and drops repeats. Two different definitions of one
// kind are an error, since the order of the inputs would pick the winner.
func Distinct(kinds []*schema.Kind) ([]*schema.Kind, []diag.Finding) {
	order := func(a, b *schema.Kind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Name, b.Name))
	}
	var distinct []*schema.Kind
	var findings []diag.Finding
	for _, kind := range slices.SortedStableFunc(slices.Values(kinds), order) {
		if len(distinct) == 0 || order(distinct[len(distinct)-1], kind) != 0 {
			distinct = append(distinct, kind)
		} else if first := distinct[len(distinct)-1]; !reflect.DeepEqual(first.Root, kind.Root) {
			findings = append(findings, diag.Finding{
				Severity: diag.Error, Position: kind.Source, Rule: "crd-conflict",
				Message: kind.String() + " is defined differently in " + cmp.Or(first.Source.String(), "Kubernetes itself"),
				Fix:     "pass only one of the two",
			})
		}
	}
	return distinct, findings
}

// GroupDir is the directory of a kind's group.
func GroupDir(kind *schema.Kind) string { return cmp.Or(kind.Group, "core") }

// ModuleFile is GROUP/VERSION/KIND with an extension; it replaces versions that are no longer served.
func ModuleFile(kind *schema.Kind, extension string, data []byte) File {
	path := func(version string) string { return GroupDir(kind) + "/" + version + "/" + kind.Name + extension }
	return File{Path: path(kind.Version), Replaces: path("*"), Data: data}
}

// Each works on every item, on all cores, and returns the results in order.
func Each[In, Out any](ctx context.Context, items []In, generate func(In) Out) ([]Out, error) {
	results := make([]Out, len(items))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, item := range items {
		workers.Go(func() error {
			if ctx.Err() == nil {
				results[i] = generate(item)
			}
			return ctx.Err()
		})
	}
	return results, workers.Wait()
}

// Select picks kinds by "all", a name, a group, GROUP/VERSION or GROUP/VERSION/KIND.
func Select(kinds []*schema.Kind, wanted []string) ([]*schema.Kind, error) {
	var selected []*schema.Kind
	for _, want := range wanted {
		before := len(selected)
		for _, kind := range kinds {
			group := GroupDir(kind)
			names := []string{
				"all", kind.Name, group, kind.APIVersion(), group + "/" + kind.Version,
				kind.APIVersion() + "/" + kind.Name, group + "/" + kind.Version + "/" + kind.Name,
			}
			if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, want) }) {
				selected = append(selected, kind)
			}
		}
		if len(selected) == before {
			return nil, fmt.Errorf("no kind or group is called %q", want)
		}
	}
	return selected, nil
}
