package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"davit.dev/davit/internal/cluster"
	"davit.dev/davit/internal/controlplane"
	"davit.dev/davit/internal/deploy"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/readiness"
	"davit.dev/davit/internal/wait"
)

// rehearse applies paths to a control plane that lasts as long as the run.
func rehearse(cmd *cobra.Command, input *inputFlags, flags *deployFlags, paths []string, version string, crdPaths []string) (err error) {
	if err := flags.validate(cmd); err != nil {
		return err
	}
	remark(cmd, "cluster: a throwaway sandbox, with a simulated node on which no container runs")
	objects, err := input.loadOne(cmd, paths)
	if err != nil {
		return err
	}
	if version == "" {
		version = input.settings.KubeVersion
	}
	ownKinds := slices.ContainsFunc(objects, func(o *manifest.Object) bool { return readiness.Own(o.GVK().Group) })
	plane, err := controlplane.Start(cmd.Context(), controlplane.Options{KubeVersion: version, OwnKinds: ownKinds})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()

	flags.target.Kubeconfig, flags.options.Throwaway = plane.Kubeconfig, true
	client, err := cluster.Connect(cmd.Context(), *flags.target)
	if err == nil {
		err = furnishSandbox(cmd, client, input, objects, crdPaths)
	}
	if err != nil {
		return err
	}
	_, err = newDeployment(cmd, input, flags, client, objects, paths[0]).carryOut()
	return err
}

// furnishSandbox gives an empty sandbox what the user has said that their cluster
// already has: the namespace of -n, and those CRDs of --crds and .davit.yaml that the bundle uses.
func furnishSandbox(cmd *cobra.Command, client *cluster.Client, input *inputFlags, objects []*manifest.Object, crdPaths []string) error {
	var furniture []*manifest.Object
	if crdPaths = slices.Concat(crdPaths, input.settings.CRDs); len(crdPaths) > 0 {
		found, err := loadAside(cmd, "--crds", crdPaths, manifest.Options{})
		if err != nil {
			return err
		}
		groups := map[string]bool{}
		for _, object := range objects {
			groups[object.GVK().Group] = true
		}
		furniture = slices.DeleteFunc(found.Objects(), func(crd *manifest.Object) bool {
			return crd.Kind() != cluster.CRDs.Kind || !groups[document.Field[string](crd.Content, "spec", "group")]
		})
	}
	if client.Namespace != "default" {
		namespace := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": client.Namespace}}
		furniture = append(furniture, manifest.New(namespace, diag.Position{File: "--namespace"}))
	}
	furniture = slices.DeleteFunc(furniture, func(piece *manifest.Object) bool {
		return slices.ContainsFunc(objects, func(o *manifest.Object) bool { return o.Kind() == piece.Kind() && o.Name() == piece.Name() })
	})
	if len(furniture) == 0 {
		return nil
	}

	tracker := wait.NewTracker(cmd.Context(), client)
	defer tracker.Close()
	plan, err := deploy.NewPlan(cmd.Context(), client, furniture, deploy.Options{Tracker: tracker, SkipAccessCheck: true})
	if err != nil {
		return deployment{cmd: cmd}.refusal(err)
	}
	if err := plan.Apply(cmd.Context()); err != nil {
		return ending{cmd: cmd, result: deploy.Result{Plan: plan}}.show(cmd.Context(), err)
	}
	return nil
}
