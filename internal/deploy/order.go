package deploy

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"davit.dev/davit/internal/check"
)

var (
	namespaceKind  = schema.GroupKind{Kind: "Namespace"}
	secretKind     = schema.GroupKind{Kind: "Secret"}
	serviceKind    = schema.GroupKind{Kind: "Service"}
	podKind        = schema.GroupKind{Kind: "Pod"}
	claimKind      = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	volumeKind     = schema.GroupKind{Kind: "PersistentVolume"}
	quotaKind      = schema.GroupKind{Kind: "ResourceQuota"}
	jobKind        = schema.GroupKind{Group: "batch", Kind: "Job"}
	crdKind        = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	autoscalerKind = schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
)

// stage orders writes: a stage starts when the one before is written. Deleting runs backwards.
type stage int

const (
	definitions stage = iota
	foundations       // what the next stage's objects are admitted against
	configuration
	workloads
	customResources
	webhooks
)

func (it *item) stage() stage {
	if !check.Builtin(it.groupKind()) {
		return customResources
	}
	switch it.Kind {
	case "Namespace", "CustomResourceDefinition":
		return definitions
	case "ServiceAccount", "Role", "ClusterRole", "ResourceQuota", "LimitRange", "PriorityClass", "RuntimeClass", "StorageClass", "IngressClass":
		return foundations
	case "Pod", "ReplicationController", "ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob":
		return workloads
	case "APIService":
		return webhooks
	}
	if it.Group == "admissionregistration.k8s.io" {
		return webhooks
	}
	return configuration
}

func (it *item) category() string {
	switch {
	case it.source == nil:
		return "No longer wanted"
	case it.hook != nil:
		return "Hooks"
	}
	return [...]string{"Namespaces and definitions", "Configuration", "Configuration", "Workloads", "Custom resources", "Webhooks and policies"}[it.stage()]
}

func sortByStage(items []*item) {
	slices.SortFunc(items, func(a, b *item) int {
		return cmp.Or(cmp.Compare(a.stage(), b.stage()), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Group, b.Group),
			strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
}

// byStage splits items that are in stage order, forwards or backwards.
func byStage(items []*item) iter.Seq[[]*item] {
	return func(yield func([]*item) bool) {
		for start, i := 0, 1; i <= len(items); i++ {
			if i == len(items) || items[i].stage() != items[start].stage() {
				if !yield(items[start:i]) {
					return
				}
				start = i
			}
		}
	}
}
