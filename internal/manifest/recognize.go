package manifest

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
)

// hasTypeKey looks for a top-level apiVersion or kind, in any case.
func hasTypeKey(text string) bool {
	for line := range strings.Lines(text) {
		key, _, _ := strings.Cut(line, ":")
		if key = strings.TrimRight(key, " "); strings.EqualFold(key, "apiVersion") || strings.EqualFold(key, "kind") ||
			key == `{"apiVersion"` || key == `{"kind"` {
			return true
		}
	}
	return false
}

func isTyped(content map[string]any) bool {
	_, hasVersion := content["apiVersion"]
	_, hasKind := content["kind"]
	return hasVersion || hasKind
}

// isMiscased spots `ApiVersion` and `Kind`, as other languages' JSON writers spell them.
func isMiscased(content map[string]any) bool {
	keys := slices.Collect(maps.Keys(content))
	has := func(name string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, name) })
	}
	return has("apiVersion") && has("kind")
}

func isObjectList(value any) bool {
	items, _ := value.([]any)
	return slices.ContainsFunc(items, func(item any) bool {
		content, _ := item.(map[string]any)
		return content["apiVersion"] != nil && content["kind"] != nil
	})
}

// identityFaults says why something cannot be sent to a server at all.
func identityFaults(o *Object) []diag.Finding {
	if o.Kind() == "List" && o.APIVersion() == "v1" {
		return listFaults(o)
	}
	if o.APIVersion() != "" && o.Kind() != "" {
		return nil
	}
	var faults []diag.Finding
	for _, name := range []string{"apiVersion", "kind"} {
		if stringAt(o.Content, name) != "" {
			continue
		}
		fault := o.Finding(diag.Error, name, "missing-type", name+" is missing")
		if value := o.Content[name]; value != nil && value != "" {
			fault.Message = name + " must be a string"
		}
		for _, key := range slices.Sorted(maps.Keys(o.Content)) {
			if key != name && strings.EqualFold(strings.Trim(key, "\u00a0\u200b"), name) {
				fault = o.Finding(diag.Error, key, "missing-type", name+" is missing")
				fault.Fix = fmt.Sprintf("did you mean `%s`?", name)
			}
		}
		faults = append(faults, fault)
	}
	if !isTyped(o.Content) && faults[0].Fix == "" && faults[1].Fix == "" {
		return []diag.Finding{o.Finding(diag.Error, "", "not-a-manifest", "this is not a Kubernetes object: it has no apiVersion and no kind")}
	}
	return faults
}

// configuresTool spots documents that look like objects and are settings of a program, which no server takes.
func configuresTool(content map[string]any) bool {
	apiVersion, kind := stringAt(content, "apiVersion"), stringAt(content, "kind")
	switch group, _, _ := strings.Cut(apiVersion, "/"); group {
	case "v1":
		// A kubeconfig has no metadata, and a misspelt ConfigMap has.
		isChartIndex := kind == "" && content["entries"] != nil
		return (kind == "Config" || isChartIndex) && content["metadata"] == nil
	case "":
		// Drone and Woodpecker have only a kind, and Grafana only a number for a version.
		_, numbered := content["apiVersion"].(int64)
		return kind == "pipeline" || kind == "signature" || numbered && kind == "" && content["metadata"] == nil
	case "skaffold", "kind.x-k8s.io", "k3d.io", "eksctl.io", "kpt.dev", "backstage.io", "scaffolder.backstage.io",
		"kubeadm.k8s.io", "kubelet.config.k8s.io", "kubeproxy.config.k8s.io", "kubescheduler.config.k8s.io",
		"apiserver.config.k8s.io", "audit.k8s.io", "kustomize.config.k8s.io", "builtin":
		return true
	}
	return false
}

// holdsChartValues spots values for a chart that has a setting called `kind`, such as values-prod.yaml.
func holdsChartValues(path string, content map[string]any) bool {
	return content["kind"] != nil && content["apiVersion"] == nil && content["metadata"] == nil && strings.Contains(filepath.Base(path), "values")
}
