package manifest

import (
	"cmp"
	"fmt"
	"strings"

	"davit.dev/davit/internal/diag"
)

// buildFault places kustomize's error at the setting, the patch or the file that it names, if it names one.
func (s *sources) buildFault(message string) diag.Finding {
	for _, layer := range s.settings {
		if layer.content["helmCharts"] != nil && strings.Contains(message, "--enable-helm") {
			fault := layer.source.finding([]any{"helmCharts"}, "kustomize", "davit does not run Helm")
			fault.Fix = "kustomize build --enable-helm DIR | davit check -"
			return fault
		}
		for key := range layer.content {
			if strings.Contains(message, fmt.Sprintf("unknown field %q", key)) {
				return layer.source.finding([]any{key}, "kustomize", fmt.Sprintf("a kustomization has no field %q", key))
			}
		}
	}
	if fault, found := s.unmatchedPatch(message); found {
		return fault
	}
	fault := fileError(s.root.file, "kustomize", message, "")
	fault.Line, fault.Column = 1, 1
	// The message names each file on the way to the fault, and the layers run in that order too.
	for _, layer := range s.settings {
		for _, key := range referenceKeys {
			eachString(layer.content, nil, strings.Split(key.path, "."), func(path []any, name string) {
				if strings.Contains(message, "resources from '"+name+"'") {
					fault = layer.source.finding(path, "kustomize", message)
				}
			})
		}
	}
	return fault
}

func (s *sources) unmatchedPatch(message string) (diag.Finding, bool) {
	_, target, unmatched := strings.Cut(message, "failed to find unique target for patch ")
	for _, p := range s.patches {
		// Kustomize spells the target KIND.VERSION.GROUP/NAME.NAMESPACE.
		if o := p.merged; unmatched && o != nil && strings.HasPrefix(target, o.Kind()+".") &&
			strings.Contains(target, "/"+o.Name()+"."+cmp.Or(o.Namespace(), "[noNs]")) {
			fault := o.Finding(diag.Error, "metadata.name", "kustomize", "this patch does not match exactly one resource")
			fault.Fix = "give it the apiVersion, kind, name and namespace of the resource that it changes"
			return fault, true
		}
	}
	return diag.Finding{}, false
}
