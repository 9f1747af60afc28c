package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

func newCRDsCommand() *cobra.Command {
	pull := &cobra.Command{
		Use:   "pull DIR",
		Short: "Save a cluster's CustomResourceDefinitions for offline checks",
		Long: `Pull writes each CustomResourceDefinition of the cluster to DIR/NAME.yaml,
without its status and the metadata that changes from day to day. It replaces
files of those names and leaves all others.`,
		Example: `  davit crds pull crds/
  davit check --crds crds/ manifests/`,
		Args: cobra.ExactArgs(1),
	}
	target := addClusterFlags(pull)
	pull.Flags().Lookup("namespace").Hidden = true
	pull.RunE = func(cmd *cobra.Command, args []string) error {
		crds, err := clusterCRDs(cmd.Context(), *target)
		if err != nil {
			return err
		}
		if err := saveCRDs(args[0], crds); err != nil {
			return err
		}
		cmd.PrintErrf("CustomResourceDefinitions saved in %s: %d\n", diag.Printable(args[0]), len(crds))
		return nil
	}
	cmd := &cobra.Command{
		Use: "crds", Short: "Work with CustomResourceDefinitions", Example: pull.Example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(pull)
	return cmd
}

// clusterCRDs returns a cluster's CRDs as they would be written in a manifest.
func clusterCRDs(ctx context.Context, target cluster.Target) ([]*manifest.Object, error) {
	client, err := cluster.Connect(ctx, target)
	if err != nil {
		return nil, err
	}
	items, _, err := client.ListAll(ctx, cluster.Query{Resource: cluster.CRDs})
	if err != nil {
		return nil, fmt.Errorf("listing CustomResourceDefinitions: %w", err)
	}
	var crds []*manifest.Object
	for _, item := range items {
		crd := unstructured.Unstructured{Object: map[string]any{"spec": item.Object["spec"]}}
		crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
		crd.SetName(item.GetName())
		crd.SetLabels(item.GetLabels())
		annotations := item.GetAnnotations()
		if delete(annotations, "kubectl.kubernetes.io/last-applied-configuration"); len(annotations) > 0 {
			crd.SetAnnotations(annotations)
		}
		crds = append(crds, manifest.New(crd.Object, diag.Position{File: "<cluster>"}))
	}
	return crds, nil
}

func saveCRDs(dir string, crds []*manifest.Object) (err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	// The names come from the server, and must not lead out of the directory.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	for _, crd := range crds {
		var text bytes.Buffer
		if err := manifest.WriteYAML(&text, []*manifest.Object{crd}); err != nil {
			return err
		}
		name := crd.Name() + ".yaml"
		if err := root.WriteFile(name+".partial", text.Bytes(), 0o666); err != nil {
			return err
		}
		if err := root.Rename(name+".partial", name); err != nil {
			return err
		}
	}
	return nil
}
