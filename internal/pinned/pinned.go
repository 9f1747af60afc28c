//go:build pinned

// Package pinned keeps Kubernetes modules in go.mod that nothing else imports.
// k8s.io/kubernetes names them at v0.0.0, so once tidy drops our own
// requirement, `go list -m all` (which editors run) fails.
package pinned

import (
	_ "k8s.io/code-generator/pkg/util"
	_ "k8s.io/cri-api/pkg/errors"
	_ "k8s.io/cri-streaming/pkg/streaming/portforward"
	_ "k8s.io/kube-controller-manager/config/v1alpha1"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
