package lint

import (
	"fmt"
	"strconv"
	"strings"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

// Units returns the warnings about quantities in one object whose unit is surely a slip.
func Units(o *manifest.Object) []diag.Finding {
	u, spec := units{object: o}, mapAt(o.Content, "spec")
	switch kind := (groupKind{groupOf(o.APIVersion()), o.Kind()}); kind {
	case groupKind{"", "PersistentVolumeClaim"}:
		u.checkResources(spec, func() string { return "spec" })
	case groupKind{"", "ResourceQuota"}:
		u.checkQuantities(mapAt(spec, "hard"), func() string { return "spec.hard" })
	case groupKind{"", "LimitRange"}:
		for i, limit := range itemsAt(spec, "limits") {
			for _, section := range []string{"min", "max", "default", "defaultRequest"} {
				u.checkQuantities(mapAt(limit, section), func() string { return fmt.Sprintf("spec.limits[%d].%s", i, section) })
			}
		}
	default:
		if template, prefix := podTemplate(kind, o.Content); template != nil {
			u.checkPod(mapAt(template, "spec"), prefix)
			for i, claim := range itemsAt(spec, "volumeClaimTemplates") {
				u.checkResources(mapAt(claim, "spec"), func() string { return fmt.Sprintf("spec.volumeClaimTemplates[%d].spec", i) })
			}
		}
	}
	return u.findings
}

// MeansMebibytes reports whether Units takes an amount of memory or storage for a slip, as it does 500m.
func MeansMebibytes(amount string) bool {
	digits, inThousandths := strings.CutSuffix(amount, "m")
	if !inThousandths {
		return false
	}
	// The server itself writes 1.1Gi as 1181116006400m, which is no mistake.
	number, err := strconv.ParseFloat(digits, 64)
	return err == nil && number > 0 && number < 1e6
}

// units gathers one object's warnings. Fields are named by functions, since few are ever spelt out.
type units struct {
	object   *manifest.Object
	findings []diag.Finding
}

func (u *units) checkPod(spec fields, prefix string) {
	u.checkResources(spec, func() string { return prefix + "spec" })
	for _, list := range []string{"containers", "initContainers"} {
		for i, container := range itemsAt(spec, list) {
			u.checkResources(container, containerPlace{prefix, list, i}.String)
		}
	}
}

func (u *units) checkResources(owner fields, field func() string) {
	for _, section := range []string{"requests", "limits"} {
		u.checkQuantities(mapAt(owner, "resources", section), func() string { return field() + ".resources." + section })
	}
}

func (u *units) checkQuantities(quantities fields, field func() string) {
	for name, value := range quantities {
		text, _ := value.(string)
		digits := strings.TrimRight(text, "mkKMGTPi")
		report := func(rule, message, fix string) {
			u.findings = warn(u.findings, u.object, field()+"["+name+"]", rule, message, fix)
		}
		switch strings.TrimPrefix(strings.TrimPrefix(name, "requests."), "limits.") {
		case "memory", "storage", "ephemeral-storage":
			if MeansMebibytes(text) {
				number, _ := strconv.ParseFloat(digits, 64)
				report("memory-unit", fmt.Sprintf("%s is %g bytes, since m means a thousandth", text, number/1000), "did you mean `"+digits+"Mi`?")
			}
		case "cpu":
			// A quota may well allow 1k cores, which is how the server writes 1000.
			if unit := text[len(digits):]; unit != "" && unit != "m" && unit != "k" {
				if fix := coresFix(digits); fix != "" {
					report("cpu-unit", "CPU is counted in cores, and "+unit+" is a unit of bytes", fix)
				}
			}
		}
	}
}

// coresFix guesses what a number of bytes of CPU was meant as. It is "" for what is no positive number.
func coresFix(digits string) string {
	switch number, err := strconv.ParseFloat(digits, 64); {
	case err != nil || number <= 0:
		return ""
	case number >= 50:
		return "did you mean `" + digits + "m`?"
	}
	return "did you mean `" + digits + "`, or is this the memory?"
}
