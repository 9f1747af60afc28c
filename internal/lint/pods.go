package lint

import (
	"cmp"
	"fmt"

	"davit.dev/davit/internal/manifest"
)

// pods is a Pod, or the pods of a workload.
type pods struct {
	*subject
	kind   string
	labels []label
	ports  []namedPort
	keys   []keyUse
	// injected pods get containers, and so ports, that the bundle does not show.
	injected bool
}

type label struct{ key, value string }

type namedPort struct{ name, protocol string }

// podTemplate returns the part of an object that has a pod's metadata and spec, and the start of its fields' names.
func podTemplate(kind groupKind, content fields) (template fields, prefix string) {
	switch kind {
	case groupKind{"", "Pod"}:
		return content, ""
	case groupKind{"apps", "Deployment"}, groupKind{"apps", "StatefulSet"}, groupKind{"apps", "DaemonSet"}, groupKind{"apps", "ReplicaSet"},
		groupKind{"batch", "Job"}, groupKind{"", "ReplicationController"}:
		return mapAt(content, "spec", "template"), "spec.template."
	case groupKind{"batch", "CronJob"}:
		return mapAt(content, "spec", "jobTemplate", "spec", "template"), "spec.jobTemplate.spec.template."
	}
	return nil, ""
}

func labelsOf(entries fields) []label {
	labels := make([]label, 0, len(entries))
	for key, value := range entries {
		value, _ := value.(string)
		labels = append(labels, label{key, value})
	}
	return labels
}

func (f *facts) addPods(o *manifest.Object, about *subject, template fields, prefix string) {
	spec := mapAt(template, "spec")
	p := pods{subject: about, kind: o.Kind(), labels: labelsOf(mapAt(template, "metadata", "labels")), injected: hasKeyWith(template, "inject")}
	for _, list := range []string{"containers", "initContainers"} {
		for i, container := range itemsAt(spec, list) {
			at := containerPlace{prefix, list, i}
			for _, port := range itemsAt(container, "ports") {
				if name := stringAt(port, "name"); name != "" {
					p.ports = append(p.ports, namedPort{name, cmp.Or(stringAt(port, "protocol"), "TCP")})
				}
			}
			p.addEnvKeys(container, at)
		}
	}
	p.addVolumeKeys(spec, prefix)
	f.pods = append(f.pods, p)
}

// containerPlace names a container's field. It is spelt out only for a finding.
type containerPlace struct {
	prefix, list string
	index        int
}

func (c containerPlace) String() string {
	return fmt.Sprintf("%sspec.%s[%d]", c.prefix, c.list, c.index)
}
