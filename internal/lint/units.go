package lint

import (
	"fmt"
	"strconv"
	"strings"

	"davit.dev/davit/internal/manifest"
)

// containerPlace names a container's field. It is spelt out only for a finding.
type containerPlace struct {
	prefix, list string
	index        int
}

func (c containerPlace) String() string {
	return fmt.Sprintf("%sspec.%s[%d]", c.prefix, c.list, c.index)
}

func (f *facts) checkResources(o *manifest.Object, resources fields, owner func() string) {
	for _, section := range []string{"requests", "limits"} {
		f.checkQuantities(o, mapAt(resources, section), func() string { return owner() + ".resources." + section })
	}
}

func (f *facts) checkClaimTemplates(o *manifest.Object) {
	for i, claim := range itemsAt(mapAt(o.Content, "spec"), "volumeClaimTemplates") {
		f.checkResources(o, mapAt(claim, "spec", "resources"), func() string { return fmt.Sprintf("spec.volumeClaimTemplates[%d].spec", i) })
	}
}

// checkLimits looks at a claim, a quota or a limit range.
func (f *facts) checkLimits(o *manifest.Object) {
	spec := mapAt(o.Content, "spec")
	f.checkResources(o, mapAt(spec, "resources"), func() string { return "spec" })
	f.checkQuantities(o, mapAt(spec, "hard"), func() string { return "spec.hard" })
	for i, limit := range itemsAt(spec, "limits") {
		for _, section := range []string{"min", "max", "default", "defaultRequest"} {
			f.checkQuantities(o, mapAt(limit, section), func() string { return fmt.Sprintf("spec.limits[%d].%s", i, section) })
		}
	}
}

func (f *facts) checkQuantities(o *manifest.Object, quantities fields, owner func() string) {
	for name, value := range quantities {
		text, _ := value.(string)
		digits := strings.TrimRight(text, "mkKMGTPi")
		unit := text[len(digits):]
		resource := strings.TrimPrefix(strings.TrimPrefix(name, "requests."), "limits.")
		isBytes := resource == "memory" || resource == "storage" || resource == "ephemeral-storage"
		// A quota may well allow 1k cores, which is how the server writes 1000.
		if (!isBytes || unit != "m") && (resource != "cpu" || unit == "" || unit == "m" || unit == "k") {
			continue
		}
		number, err := strconv.ParseFloat(digits, 64)
		switch field := owner() + "[" + name + "]"; {
		case err != nil || number <= 0:
		case !isBytes:
			fix := fmt.Sprintf("did you mean `%s`, or is this the memory?", digits)
			if number >= 50 {
				fix = fmt.Sprintf("did you mean `%sm`?", digits)
			}
			f.findings = warn(f.findings, o, field, "cpu-unit", fmt.Sprintf("CPU is counted in cores, and %s is a unit of bytes", unit), fix)
		case number < 1e6:
			// The server itself writes 1.1Gi as 1181116006400m, which is no mistake.
			f.findings = warn(f.findings, o, field, "memory-unit", fmt.Sprintf("%s is %g bytes, since m means a thousandth", text, number/1000), fmt.Sprintf("did you mean `%sMi`?", digits))
		}
	}
}
