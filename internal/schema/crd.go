package schema

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
)

// IsCRD reports whether an object's content is a CustomResourceDefinition.
func IsCRD(content map[string]any) bool {
	apiVersion, _ := content["apiVersion"].(string)
	return content["kind"] == "CustomResourceDefinition" && strings.HasPrefix(apiVersion, "apiextensions.k8s.io/")
}

// ReadCRD returns a kind for each served version of a CRD, or none if any
// finding is an error.
func ReadCRD(crd *manifest.Object) ([]*Kind, []diag.Finding) {
	var findings []diag.Finding
	r := &reader{report: func(severity diag.Severity, field, message string) {
		findings = append(findings, diag.Finding{
			Severity: severity, Position: crd.Locate(field), Object: crd.String(),
			Field: field, Rule: "crd-schema", Message: message,
		})
	}}
	kinds := r.kinds(crd.Content, crd.Position)
	if diag.HasErrors(findings) {
		kinds = nil
	}
	return kinds, diag.Sort(findings)
}

func (r *reader) kinds(content map[string]any, source diag.Position) []*Kind {
	if content["apiVersion"] != "apiextensions.k8s.io/v1" {
		r.enter("apiVersion")
		r.failf("Kubernetes serves only apiextensions.k8s.io/v1; use a newer release of this CRD")
		return nil
	}
	r.enter("spec")
	spec := as[map[string]any](r, content["spec"], "a mapping")
	names, _ := spec["names"].(map[string]any)
	// These three become paths and identifiers, so hold them to the server's rules.
	common := Kind{
		Group: r.name(".group", spec["group"], validation.IsDNS1123Subdomain),
		Name: r.name(".names.kind", names["kind"], func(kind string) []string {
			return validation.IsDNS1035Label(strings.ToLower(kind))
		}),
		ListName:   r.text(names["listKind"]),
		Namespaced: spec["scope"] != "Cluster",
		Source:     source,
	}
	if scope := spec["scope"]; scope != nil && scope != "Cluster" && scope != "Namespaced" {
		leave := r.enter(".scope")
		r.failf("must be Cluster or Namespaced")
		leave()
	}
	r.enter(".versions")
	versions, _ := spec["versions"].([]any)
	if len(versions) == 0 {
		r.failf("must list at least one version")
	}
	var kinds []*Kind
	for i, item := range versions {
		leave := r.enter(fmt.Sprintf("[%d]", i))
		if version := as[map[string]any](r, item, "a mapping"); r.flag(version["served"]) {
			kinds = append(kinds, r.version(common, version))
		}
		leave()
	}
	return kinds
}

func (r *reader) version(kind Kind, version map[string]any) *Kind {
	kind.Version = r.name(".name", version["name"], validation.IsDNS1035Label)
	if version["deprecated"] == true {
		kind.Deprecation = cmp.Or(r.text(version["deprecationWarning"]), kind.String()+" is deprecated")
	}
	r.enter(".schema.openAPIV3Schema")
	holder, _ := version["schema"].(map[string]any)
	if holder["openAPIV3Schema"] == nil {
		r.failf("a served version needs a schema")
	}
	root := r.read(holder["openAPIV3Schema"], false)
	if root.Shape == Any || root.Shape == Map {
		root.Shape, root.Open, root.Elem = Object, true, nil
	}
	if root.Shape != Object {
		r.failf("must be of type object")
	}
	if !root.Embedded {
		completeResource(root)
	}
	root.Embedded, root.Nullable = false, false
	markLenient(root, false)
	limitReplicas(root, version)
	kind.Root = root
	return &kind
}

// limitReplicas adds the server's bounds on the field that the scale subresource sets.
func limitReplicas(root *Type, version map[string]any) {
	path, _, _ := unstructured.NestedString(version, "subresources", "scale", "specReplicasPath")
	t := root
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "."), ".") {
		field := t.Field(name)
		if field == nil || field.Type.ID != "" {
			return
		}
		t = field.Type
	}
	if t.Shape != Integer {
		return
	}
	if t.Minimum == nil || *t.Minimum < 0 {
		t.Minimum, t.ExclusiveMinimum = new(0.0), false
	}
	if t.Format != "int32" && (t.Maximum == nil || *t.Maximum > math.MaxInt32) {
		t.Maximum, t.ExclusiveMaximum = new(float64(math.MaxInt32)), false
	}
}

func (r *reader) name(field string, value any, faults func(string) []string) string {
	defer r.enter(field)()
	name := r.text(value)
	if name == "" {
		r.failf("is required")
	} else if problems := faults(name); len(problems) > 0 {
		r.failf("%q: %s", name, problems[0])
	}
	return name
}
