package server

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	schedulingv1 "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	flowcontrolrest "k8s.io/kubernetes/pkg/registry/flowcontrol/rest"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"
)

// defaultPolicyHooks are steps of the API server's start that sleep for a second
// and then reconcile some 200 objects in turn. A sandbox starts empty, so it
// creates them all at once instead, and it has no use for flow control.
func defaultPolicyHooks() []string {
	return []string{rbacrest.PostStartHookName, schedulingrest.PostStartHookName, flowcontrolrest.PostStartHookName}
}

// createDefaultPolicy creates Kubernetes' standard roles, bindings and priority classes.
func createDefaultPolicy(ctx context.Context, client kubernetes.Interface) error {
	var group errgroup.Group
	group.SetLimit(16)
	// These are made here because the roles need them, and sooner than the server would.
	for _, name := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic} {
		create(ctx, &group, client.CoreV1().Namespaces().Create, corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	rbac := client.RbacV1()
	create(ctx, &group, rbac.ClusterRoles().Create, slices.Concat(bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles())...)
	create(ctx, &group, rbac.ClusterRoleBindings().Create, slices.Concat(bootstrappolicy.ClusterRoleBindings(), bootstrappolicy.ControllerRoleBindings())...)
	for namespace, roles := range bootstrappolicy.NamespaceRoles() {
		create(ctx, &group, rbac.Roles(namespace).Create, roles...)
	}
	for namespace, bindings := range bootstrappolicy.NamespaceRoleBindings() {
		create(ctx, &group, rbac.RoleBindings(namespace).Create, bindings...)
	}
	for _, class := range schedulingv1.SystemPriorityClasses() {
		create(ctx, &group, client.SchedulingV1().PriorityClasses().Create, *class)
	}
	return group.Wait()
}

func create[T any](ctx context.Context, group *errgroup.Group, call func(context.Context, *T, metav1.CreateOptions) (*T, error), objects ...T) {
	for _, object := range objects {
		group.Go(func() error {
			if _, err := call(ctx, &object, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
				return fmt.Errorf("create the default policy: %w", err)
			}
			return nil
		})
	}
}
