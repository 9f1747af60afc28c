package hosts

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/cluster"
)

func TestOnlyAVMInsideAnEmulatedOneIsSlow(t *testing.T) {
	vm := func(deployment, name, accelerator string) runtime.Object {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": provision.APIVersion, "kind": provision.KindVM,
			"metadata": map[string]any{"namespace": "default", "name": deployment + "-" + name},
			"spec":     map[string]any{"deployment": deployment, "name": name},
			"status":   map[string]any{"facts": map[string]any{Accelerator: accelerator}},
		}}
	}
	pool := &Pool{Cluster: &cluster.Client{Dynamic: fake.NewSimpleDynamicClient(runtime.NewScheme(),
		vm("shop", "kvm", KVM), vm("shop", "kvm2", KVM), vm("shop", "emulated", Emulation), vm("other", "kvm", Emulation))}}
	for names, want := range map[string]bool{
		"": false, "emulated": false, "kvm kvm2": false, "kvm emulated": false,
		"emulated kvm": true, "emulated kvm kvm2": true, "kvm emulated kvm2": true,
	} {
		var route []provision.Hop
		for name := range strings.FieldsSeq(names) {
			route = append(route, provision.Hop{Name: name})
		}
		if got := pool.Slow(t.Context(), "default", "shop", route); got != want {
			t.Errorf("the last of %q is slow: %t", names, got)
		}
	}
}
