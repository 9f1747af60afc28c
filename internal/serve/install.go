package serve

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	applycore "k8s.io/client-go/applyconfigurations/core/v1"

	"davit.dev/davit/api/crds"
	"davit.dev/davit/internal/cluster"
)

const fieldManager = "davit-serve"

// install applies the system namespace and davit's kinds, and waits until they are served.
func install(ctx context.Context, server *cluster.Client, options Options) error {
	files, err := fs.Glob(crds.FS, "*.yaml")
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		_, err := server.Typed.CoreV1().Namespaces().Apply(ctx, applycore.Namespace(SystemNamespace), metav1.ApplyOptions{FieldManager: fieldManager})
		if err != nil {
			return fmt.Errorf("install the namespace %s: %w", SystemNamespace, err)
		}
		return nil
	})
	group.Go(func() error { return installRights(ctx, server, options.BuiltIn) })
	for _, file := range files {
		group.Go(func() error {
			name := strings.TrimSuffix(file, ".yaml")
			if err := installKind(ctx, server, name); err != nil {
				return fmt.Errorf("install the CustomResourceDefinition %s: %w", name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func installKind(ctx context.Context, server *cluster.Client, name string) error {
	definition, err := crds.FS.ReadFile(name + ".yaml")
	if err != nil {
		return err
	}
	definitions := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	applied, err := server.Dynamic.Resource(definitions).Patch(ctx, name, types.ApplyPatchType, definition,
		metav1.PatchOptions{FieldManager: fieldManager, Force: new(true)})
	if err != nil {
		return err
	}
	served := schema.GroupVersionKind{Version: "v1"}
	served.Group, _, _ = unstructured.NestedString(applied.Object, "spec", "group")
	served.Kind, _, _ = unstructured.NestedString(applied.Object, "spec", "names", "kind")
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := server.Resource(ctx, served)
		if meta.IsNoMatchError(err) {
			return false, nil
		}
		return err == nil, err
	})
}
