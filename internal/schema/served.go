package schema

// servedAPIs lists the kinds that kube-apiserver can serve, by scope. A test
// holds it to the discovery documents of the Kubernetes that davit links.
var servedAPIs = [...]struct{ group, version, idPrefix, namespaced, cluster string }{
	{
		"", "v1", "io.k8s.api.core",
		`Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate
			ReplicationController ResourceQuota Secret Service ServiceAccount`,
		"ComponentStatus Namespace Node PersistentVolume",
	},
	{
		"admissionregistration.k8s.io", "v1", "io.k8s.api.admissionregistration",
		"",
		`MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
			ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`,
	},
	{
		"admissionregistration.k8s.io", "v1beta1", "io.k8s.api.admissionregistration",
		"",
		"MutatingAdmissionPolicy MutatingAdmissionPolicyBinding",
	},
	{
		"admissionregistration.k8s.io", "v1alpha1", "io.k8s.api.admissionregistration",
		"",
		"MutatingAdmissionPolicy MutatingAdmissionPolicyBinding",
	},
	{"apiextensions.k8s.io", "v1", "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions", "", "CustomResourceDefinition"},
	{"apiregistration.k8s.io", "v1", "io.k8s.kube-aggregator.pkg.apis.apiregistration", "", "APIService"},
	{"apps", "v1", "io.k8s.api.apps", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", ""},
	{"authentication.k8s.io", "v1", "io.k8s.api.authentication", "", "SelfSubjectReview TokenReview"},
	{
		"authorization.k8s.io", "v1", "io.k8s.api.authorization",
		"LocalSubjectAccessReview",
		"SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
	},
	{"autoscaling", "v2", "io.k8s.api.autoscaling", "HorizontalPodAutoscaler", ""},
	{"autoscaling", "v1", "io.k8s.api.autoscaling", "HorizontalPodAutoscaler", ""},
	{"batch", "v1", "io.k8s.api.batch", "CronJob Job", ""},
	{
		"certificates.k8s.io", "v1", "io.k8s.api.certificates",
		"PodCertificateRequest",
		"CertificateSigningRequest ClusterTrustBundle",
	},
	{"certificates.k8s.io", "v1beta1", "io.k8s.api.certificates", "PodCertificateRequest", "ClusterTrustBundle"},
	{"coordination.k8s.io", "v1", "io.k8s.api.coordination", "Lease", ""},
	{"coordination.k8s.io", "v1beta1", "io.k8s.api.coordination", "LeaseCandidate", ""},
	{"coordination.k8s.io", "v1alpha2", "io.k8s.api.coordination", "LeaseCandidate", ""},
	{"discovery.k8s.io", "v1", "io.k8s.api.discovery", "EndpointSlice", ""},
	{"events.k8s.io", "v1", "io.k8s.api.events", "Event", ""},
	{"flowcontrol.apiserver.k8s.io", "v1", "io.k8s.api.flowcontrol", "", "FlowSchema PriorityLevelConfiguration"},
	{"internal.apiserver.k8s.io", "v1alpha1", "io.k8s.api.apiserverinternal", "", "StorageVersion"},
	{"lifecycle.k8s.io", "v1alpha1", "io.k8s.api.lifecycle", "Eviction EvictionRequest", ""},
	{"networking.k8s.io", "v1", "io.k8s.api.networking", "Ingress NetworkPolicy", "IPAddress IngressClass ServiceCIDR"},
	{"node.k8s.io", "v1", "io.k8s.api.node", "", "RuntimeClass"},
	{"policy", "v1", "io.k8s.api.policy", "PodDisruptionBudget", ""},
	{"rbac.authorization.k8s.io", "v1", "io.k8s.api.rbac", "Role RoleBinding", "ClusterRole ClusterRoleBinding"},
	{
		"resource.k8s.io", "v1", "io.k8s.api.resource",
		"ResourceClaim ResourceClaimTemplate",
		"DeviceClass DeviceTaintRule ResourceSlice",
	},
	{
		"resource.k8s.io", "v1beta2", "io.k8s.api.resource",
		"ResourceClaim ResourceClaimTemplate",
		"DeviceClass DeviceTaintRule ResourceSlice",
	},
	{"resource.k8s.io", "v1beta1", "io.k8s.api.resource", "ResourceClaim ResourceClaimTemplate", "DeviceClass ResourceSlice"},
	{"resource.k8s.io", "v1alpha3", "io.k8s.api.resource", "", "DeviceTaintRule ResourcePoolStatusRequest"},
	{"scheduling.k8s.io", "v1", "io.k8s.api.scheduling", "", "PriorityClass"},
	{"scheduling.k8s.io", "v1beta1", "io.k8s.api.scheduling", "PodGroup Workload", ""},
	{"scheduling.k8s.io", "v1alpha3", "io.k8s.api.scheduling", "CompositePodGroup PodGroup Workload", ""},
	{
		"storage.k8s.io", "v1", "io.k8s.api.storage",
		"CSIStorageCapacity",
		"CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
	},
	{"storagemigration.k8s.io", "v1", "io.k8s.api.storagemigration", "", "StorageVersionMigration"},
	{"storagemigration.k8s.io", "v1beta1", "io.k8s.api.storagemigration", "", "StorageVersionMigration"},
}
