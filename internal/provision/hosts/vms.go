package hosts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/provision/shell"
)

// Into leads from a VM's Host into the VM itself.
func Into(vm *provision.Child) []provision.Hop {
	return append(slices.Clone(vm.Parent.VMs), provision.Hop{Name: vm.Name, Address: vm.VM.Links[0].Address.Addr()})
}

// The fact in a VM's status that says how it runs, and its two values.
const (
	Accelerator = "accelerator"
	KVM         = "kvm"
	Emulation   = "emulation"
)

func (p *Pool) records(namespace, plural string) dynamic.ResourceInterface {
	resource := schema.GroupVersionResource{Group: provision.Group, Version: provision.Version, Resource: plural}
	return p.Cluster.Dynamic.Resource(resource).Namespace(namespace)
}

// Slow reports whether the last VM of a route is inside an emulated one, which slows it tens of times even under KVM.
func (p *Pool) Slow(ctx context.Context, namespace, deployment string, route []provision.Hop) bool {
	if len(route) < 2 {
		return false
	}
	list, err := p.records(namespace, "virtualmachines").List(ctx, metav1.ListOptions{})
	if err != nil {
		return true // a guest must not be given up because the cluster did not answer
	}
	for _, vm := range list.Items {
		isThis := func(hop provision.Hop) bool { return hop.Name == document.Field[string](vm.Object, "spec", "name") }
		isAbove := document.Field[string](vm.Object, "spec", "deployment") == deployment && slices.ContainsFunc(route[:len(route)-1], isThis)
		if isAbove && document.Field[string](vm.Object, "status", "facts", Accelerator) == Emulation {
			return true
		}
	}
	return false
}

// Enter connects to the VM called NAME or DEPLOYMENT/NAME.
func (p *Pool) Enter(ctx context.Context, namespace, name string) (*shell.Remote, error) {
	list, err := p.records(namespace, "virtualmachines").List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("this cluster has no VMs, since davit serve has not run on it: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("list the VMs: %w", err)
	}
	var all, matching []string
	var found provision.Child
	for _, item := range list.Items {
		vm, err := provision.Decode[provision.Child](item.Object["spec"])
		if err != nil || !vm.Describes(provision.KindVM) || item.GetDeletionTimestamp() != nil {
			continue
		}
		full := vm.Deployment + "/" + vm.Name
		all = append(all, full)
		if name == full || name == vm.Name {
			found, matching = vm, append(matching, full)
		}
	}
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("the namespace %s has no VMs", namespace)
	case len(matching) == 0:
		return nil, fmt.Errorf("there is no VM %s; the namespace %s has %s", name, namespace, strings.Join(all, ", "))
	case len(matching) > 1:
		return nil, fmt.Errorf("several VMs are called %s; name one of %s", name, strings.Join(matching, ", "))
	}
	object, err := p.records(namespace, "hosts").Get(ctx, found.Parent.Host, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	host, err := provision.Decode[provision.Host](object.Object["spec"])
	if err != nil {
		return nil, err
	}
	machine, err := p.Machine(ctx, Host{namespace, found.Parent.Host, host}, found.Deployment, Into(&found))
	if err != nil {
		return nil, err
	}
	return machine.(*shell.Remote), nil
}
