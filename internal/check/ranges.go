package check

import (
	"strings"

	"davit.dev/davit/internal/check/shape"
	"davit.dev/davit/internal/diag"
)

// rangesSince is the first minor version that holds a custom resource's numbers
// to the range of their format. No feature gate turns that off in the linked code.
const rangesSince = 36

// settleRanges gives those errors their field, which they name only in their
// text, and takes them back for a version that does not have them.
func settleRanges(faults []fault, minor int) []fault {
	mistyped := map[string]bool{}
	for _, f := range faults {
		mistyped[f.field] = mistyped[f.field] || f.rule == shape.WrongType
	}
	kept := faults[:0]
	for _, f := range faults {
		subject, rest, isRange := strings.Cut(f.message, " value must be of type ")
		if _, field, named := strings.Cut(rest, " in "); isRange && named && f.field == "" {
			f.field, f.bad = field, nil
			if mistyped[field] || minor < rangesSince && !strings.HasSuffix(subject, "Checked") {
				continue
			} else if minor < rangesSince {
				f.severity, f.rule, f.fix = diag.Warning, shape.Overflow, "Kubernetes 1.36 and later refuse it"
			}
		}
		kept = append(kept, f)
	}
	return kept
}
