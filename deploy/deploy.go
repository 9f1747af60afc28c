// Package deploy holds the manifests that run davit serve in a cluster.
package deploy

import (
	_ "embed"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

//go:embed sync-role.yaml
var syncRole []byte

// SyncRole returns the ClusterRole that administrators bind to a namespace's
// davit-sync account. It is shared, and must not be changed.
var SyncRole = sync.OnceValue(func() *rbacv1.ClusterRole {
	role := &rbacv1.ClusterRole{}
	if err := yaml.UnmarshalStrict(syncRole, role); err != nil {
		panic(err) // the file is part of the program
	}
	return role
})
