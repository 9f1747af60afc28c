package cluster

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resources that davit reads for its own ends.
var (
	Secrets    = v1("", "secrets", "Secret", true, false)
	Claims     = v1("", "persistentvolumeclaims", "PersistentVolumeClaim", true, true)
	Volumes    = v1("", "persistentvolumes", "PersistentVolume", false, true)
	Namespaces = v1("", "namespaces", "Namespace", false, true)
	CRDs       = v1("apiextensions.k8s.io", "customresourcedefinitions", "CustomResourceDefinition", false, true)
)

// Standard lists the commonest of the resources that every conformant cluster serves. They need no discovery.
var Standard = sync.OnceValue(func() []Resource {
	const rbac, networking = "rbac.authorization.k8s.io", "networking.k8s.io"
	return []Resource{
		Secrets, Claims, Volumes, Namespaces, CRDs,
		v1("", "configmaps", "ConfigMap", true, false),
		v1("", "serviceaccounts", "ServiceAccount", true, false),
		v1("", "services", "Service", true, true),
		v1("", "pods", "Pod", true, true),
		v1("apps", "deployments", "Deployment", true, true),
		v1("apps", "statefulsets", "StatefulSet", true, true),
		v1("apps", "daemonsets", "DaemonSet", true, true),
		v1("batch", "jobs", "Job", true, true),
		v1("batch", "cronjobs", "CronJob", true, true),
		v1(networking, "ingresses", "Ingress", true, true),
		v1(rbac, "roles", "Role", true, false),
		v1(rbac, "rolebindings", "RoleBinding", true, false),
		v1(rbac, "clusterroles", "ClusterRole", false, false),
		v1(rbac, "clusterrolebindings", "ClusterRoleBinding", false, false),
	}
})

func v1(group, plural, kind string, namespaced, hasStatus bool) Resource {
	return Resource{schema.GroupVersionResource{Group: group, Version: "v1", Resource: plural}, kind, namespaced, hasStatus}
}
