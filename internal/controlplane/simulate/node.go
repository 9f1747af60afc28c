package simulate

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const (
	nodeName       = "simulated"
	nodeIP         = "192.0.2.1" // reserved for documentation
	simulatedLabel = "davit.dev/simulated"
	markerName     = "davit-sandbox"
)

// CreateNode registers the simulated node, and marks the cluster as a sandbox.
func CreateNode(ctx context.Context, client kubernetes.Interface, kubeletVersion string) error {
	if _, err := client.CoreV1().Nodes().Create(ctx, newNode(kubeletVersion), metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create the simulated node: %w", err)
	}
	// Admission taints each new node as not ready.
	_, err := client.CoreV1().Nodes().Patch(ctx, nodeName, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
	if err := errors.Join(err, createMarker(ctx, client)); err != nil {
		return fmt.Errorf("create the simulated node: %w", err)
	}
	return nil
}

func newNode(kubeletVersion string) *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("512"),
		corev1.ResourceMemory:           resource.MustParse("4Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("64Ti"),
		corev1.ResourcePods:             resource.MustParse("50000"),
		"hugepages-2Mi":                 resource.MustParse("1Ti"),
		"hugepages-1Gi":                 resource.MustParse("1Ti"),
		"nvidia.com/gpu":                resource.MustParse("16"),
		"amd.com/gpu":                   resource.MustParse("16"),
	}
	now := metav1.Now()
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: nodeName, Labels: map[string]string{
			simulatedLabel:                          "true",
			corev1.LabelHostname:                    nodeName,
			corev1.LabelOSStable:                    "linux",
			corev1.LabelArchStable:                  "amd64",
			"beta.kubernetes.io/os":                 "linux",
			"beta.kubernetes.io/arch":               "amd64",
			corev1.LabelTopologyRegion:              nodeName,
			corev1.LabelTopologyZone:                nodeName,
			corev1.LabelInstanceTypeStable:          nodeName,
			"node-role.kubernetes.io/control-plane": "",
			"node-role.kubernetes.io/master":        "",
			"node-role.kubernetes.io/worker":        "",
			"ingress-ready":                         "true", // asked for by ingress controllers' manifests for kind
		}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: nodeIP}},
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated", Message: "This node runs no containers.",
				LastHeartbeatTime: now, LastTransitionTime: now,
			}},
			NodeInfo: corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64", KubeletVersion: kubeletVersion, ContainerRuntimeVersion: "simulated://0"},
		},
	}
}

// createMarker lets a client with rights in one namespace learn that nothing runs here.
func createMarker(ctx context.Context, client kubernetes.Interface) error {
	meta := metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: markerName}
	_, markerErr := client.CoreV1().ConfigMaps(meta.Namespace).Create(ctx, &corev1.ConfigMap{
		ObjectMeta: meta, Data: map[string]string{"notice": "This is a davit sandbox. Its node is simulated: no container runs."},
	}, metav1.CreateOptions{})
	_, roleErr := client.RbacV1().Roles(meta.Namespace).Create(ctx, &rbacv1.Role{
		ObjectMeta: meta,
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{markerName}, Verbs: []string{"get"}}},
	}, metav1.CreateOptions{})
	_, bindingErr := client.RbacV1().RoleBindings(meta.Namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: markerName},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:authenticated"}},
	}, metav1.CreateOptions{})
	return errors.Join(markerErr, roleErr, bindingErr)
}
