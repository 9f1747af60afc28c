package readiness

import (
	"regexp"
	"strings"
	"sync"
)

// Promise is what a CRD says that the status of its objects will tell.
type Promise struct {
	// Reports is false if no controller is expected to say how an object is doing.
	Reports bool
	// conditions and fields are shown by printer columns as the object's state.
	conditions []string
	fields     [][]string
}

var conditionColumn = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\.?status\.conditions\[\?\(@\.type\s*==\s*['"]([^'"]+)['"]\)\]\.status$`)
})

// PromiseOf reads one version of a CRD. It returns nil if there is no such version.
func PromiseOf(crd Fields, version string) *Promise {
	for _, served := range crd.List("spec", "versions") {
		if served.Text("name") != version {
			continue
		}
		status := served.Map("schema", "openAPIV3Schema", "properties", "status")
		// A free-form status promises something only if there is a subresource to write it through.
		freeForm := status.Map("properties") == nil && (status == nil || status["x-kubernetes-preserve-unknown-fields"] == true)
		promise := &Promise{Reports: tellsState(status, maxDepth) || freeForm && served.Map("subresources", "status") != nil}
		for _, column := range served.List("additionalPrinterColumns") {
			path := column.Text("jsonPath")
			if match := conditionColumn().FindStringSubmatch(path); match != nil && rankOf(match[1]) != detail {
				promise.conditions = append(promise.conditions, match[1])
			} else if rest, ok := strings.CutPrefix(path, ".status."); ok && !strings.Contains(rest, "[") && namesState(column.Text("name")) {
				promise.fields = append(promise.fields, strings.Split(rest, "."))
			}
		}
		promise.Reports = promise.Reports || promise.conditions != nil || promise.fields != nil
		return promise
	}
	return nil
}

func tellsState(schema Fields, depth int) bool {
	if items := schema.Map("items"); items != nil {
		schema = items
	}
	for name := range schema.Map("properties") {
		if name == "conditions" || name == "readyReplicas" || namesState(name) ||
			depth > 0 && tellsState(schema.Map("properties", name), depth-1) {
			return true
		}
	}
	return false
}
