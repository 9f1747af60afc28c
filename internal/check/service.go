package check

import (
	"context"
	"fmt"
	"net"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"
	servicestorage "k8s.io/kubernetes/pkg/registry/core/service/storage"

	"davit.dev/davit/internal/diag"
)

// serviceStore is the server's store for Services with no storage behind it:
// its hooks fill in IP families and addresses, which validation then needs. It
// stands for a cluster with both IP families and every address and port free.
var serviceStore = sync.OnceValues(func() (*servicestorage.REST, error) {
	options := generic.RESTOptions{
		StorageConfig:  &storagebackend.ConfigForResource{},
		ResourcePrefix: "services",
		Decorator: func(*storagebackend.ConfigForResource, string, func(runtime.Object) (string, error), func() runtime.Object,
			func() runtime.Object, storage.AttrFunc, storage.IndexerFuncs, *cache.Indexers) (storage.Interface, factory.DestroyFunc, error) {
			return nil, func() {}, nil
		},
	}
	store, _, _, err := servicestorage.NewREST(options, core.IPv4Protocol, map[core.IPFamily]ipallocator.Interface{
		core.IPv4Protocol: freeAddresses{family: core.IPv4Protocol, next: net.ParseIP("192.0.2.1")},
		core.IPv6Protocol: freeAddresses{family: core.IPv6Protocol, next: net.ParseIP("2001:db8::1")},
	}, freePorts{}, nil, nil, nil)
	return store, err
})

type freeAddresses struct {
	ipallocator.Interface
	family core.IPFamily
	next   net.IP
}

func (a freeAddresses) Allocate(net.IP) error         { return nil }
func (a freeAddresses) AllocateNext() (net.IP, error) { return a.next, nil }
func (a freeAddresses) IPFamily() core.IPFamily       { return a.family }
func (a freeAddresses) DryRun() ipallocator.Interface { return a }

type freePorts struct{ portallocator.Interface }

func (freePorts) Has(int) bool { return false }

func allocateService(ctx context.Context, object, old runtime.Object) (faults []fault) {
	store, err := serviceStore()
	if err != nil {
		return errorFaults(err)
	}
	service := object.(*core.Service)
	for i, port := range service.Spec.Ports {
		// The range is the cluster's choice, and a dry run does not test it.
		if old == nil && port.NodePort > 0 && port.NodePort < 1<<16 && (port.NodePort < 30000 || port.NodePort > 32767) {
			faults = append(faults, fault{severity: diag.Warning, field: fmt.Sprintf("spec.ports[%d].nodePort", i), rule: "node-port-range",
				message: fmt.Sprintf("%d is outside the default range of node ports, 30000-32767", port.NodePort)})
		}
	}
	dryRun := []string{metav1.DryRunAll}
	if old == nil {
		_, err = store.BeginCreate(ctx, object, &metav1.CreateOptions{DryRun: dryRun})
	} else {
		_, err = store.BeginUpdate(ctx, object, old, &metav1.UpdateOptions{DryRun: dryRun})
	}
	return append(faults, errorFaults(err)...)
}
