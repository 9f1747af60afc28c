package check

import (
	"slices"
	"strings"

	"davit.dev/davit/internal/check/shape"
	"davit.dev/davit/internal/lint"
	"davit.dev/davit/internal/manifest"
)

// withoutEchoes drops faults that only follow from a problem already reported.
func withoutEchoes(faults []fault, problems []shape.Problem) []fault {
	if len(faults) == 0 {
		return nil
	}
	at, above, beside := map[string]bool{}, map[string]bool{}, map[string]bool{}
	// Labels and volumes are referred to from afar, so a guess at them misleads other rules.
	labelsGuessed, volumesGuessed := false, false
	for _, problem := range problems {
		if problem.Rule == shape.Overflow {
			continue
		}
		parent := problem.Path[:len(problem.Path)-1]
		at[dotted(problem.Path.String())] = true
		if problem.Meant != "" {
			at[dotted(parent.Child(problem.Meant).String())] = true
		}
		for i := range problem.Path {
			above[dotted(problem.Path[:i].String())] = true
		}
		beside[dotted(parent.String())] = beside[dotted(parent.String())] || problem.Lost
		if place := strings.ToLower(problem.Path.String()); problem.Meant == "" {
			labelsGuessed = labelsGuessed || strings.Contains(place, "label") || strings.Contains(place, "selector")
			volumesGuessed = volumesGuessed || strings.Contains(place, "volume") || strings.Contains(place, "claim")
		}
		if problem.Rule == shape.BadValue {
			// A claim's missing size is named one level above where it is written.
			beside[dotted(parent[:max(len(parent)-1, 0)].Child(problem.Path[len(parent)].Key).String())] = true
		}
	}
	return slices.DeleteFunc(faults, func(f fault) bool {
		field := dotted(f.field)
		_, compares := f.bad.(map[string]string)
		return above[field] || within(field, at) || f.rule == "required" && within(field, beside) ||
			volumesGuessed && f.rule == "not-found" || labelsGuessed && compares
	})
}

// dotted spells a field one way, whichever way the server did.
func dotted(field string) string {
	return strings.ReplaceAll(strings.ReplaceAll(field, "[", "."), "]", "")
}

func within(field string, places map[string]bool) bool {
	for ; !places[field]; field = field[:max(strings.LastIndexByte(field, '.'), 0)] {
		if field == "" {
			return false
		}
	}
	return true
}

// withoutUnitEchoes drops the server's warnings of a fraction of a byte where
// lint.Units says it better, and for a request that it copied from the limit.
func withoutUnitEchoes(faults []fault, object *manifest.Object) []fault {
	return slices.DeleteFunc(faults, func(f fault) bool {
		if f.isError() || !strings.HasPrefix(f.message, "fractional byte value") {
			return false
		}
		_, value, unwritten := object.Resolve(f.field)
		amount, _ := value.(string)
		return unwritten != "" || lint.MeansMebibytes(amount)
	})
}
