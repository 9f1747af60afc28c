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
	"davit.dev/davit/internal/provision/shell"
)

// Into leads from a VM's Host into the VM itself.
func Into(vm *provision.Child) []provision.Hop {
	return append(slices.Clone(vm.Parent.VMs), provision.Hop{Name: vm.Name, Address: vm.VM.Links[0].Address.Addr()})
}

// Enter connects to the VM called NAME or DEPLOYMENT/NAME.
func (p *Pool) Enter(ctx context.Context, cluster dynamic.Interface, namespace, name string) (*shell.Remote, error) {
	resource := func(plural string) dynamic.ResourceInterface {
		return cluster.Resource(schema.GroupVersionResource{Group: provision.Group, Version: provision.Version, Resource: plural}).Namespace(namespace)
	}
	list, err := resource("virtualmachines").List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("this cluster has no VMs, since davit serve has not run on it: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("list the VMs: %w", err)
	}
	var all, matching []string
	var found provision.Child
	for _, item := range list.Items {
		vm, err := provision.Decode[provision.Child](item.Object["spec"])
		if err != nil || vm.VM == nil || len(vm.VM.Links) == 0 || item.GetDeletionTimestamp() != nil {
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
	object, err := resource("hosts").Get(ctx, found.Parent.Host, metav1.GetOptions{})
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
