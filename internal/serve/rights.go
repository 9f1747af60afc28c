package serve

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"davit.dev/davit/deploy"
	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/xos"
)

// installRights makes the role that a refused record's status names, and binds
// it to no one. Only a built-in control plane, whose one user may do anything
// already, comes with a grant.
func installRights(ctx context.Context, server *cluster.Client, builtIn bool) error {
	rbac := server.Typed.RbacV1()
	// A server that may not make roles was installed from the manifests, which have this one.
	_, err := rbac.ClusterRoles().Create(ctx, deploy.SyncRole(), metav1.CreateOptions{FieldManager: fieldManager})
	if client.IgnoreAlreadyExists(err) != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("install the ClusterRole %s: %w", xos.Account, err)
	}
	if !builtIn {
		return nil
	}
	_, err = rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "davit-built-in-default"},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceDefault, Name: xos.Account}},
	}, metav1.CreateOptions{FieldManager: fieldManager})
	if client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("grant the default namespace's records their rights: %w", err)
	}
	return nil
}
