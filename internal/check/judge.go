package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"davit.dev/davit/internal/check/shape"
	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/topology"
)

// maxRequest is the largest body that the server reads.
const maxRequest = 3 << 20

// kind is all that the server does with one version of a kind, built-in or custom.
type kind struct {
	gvk      schema.GroupVersionKind
	shape    *shape.Shape
	strategy rest.RESTCreateUpdateStrategy
	// since is the first minor version that serves it.
	since int
	// deprecation is the server's warning about this version of the kind.
	deprecation string

	// decode returns a defaulted object that shares nothing changeable with content.
	decode func(content map[string]any) (runtime.Object, []shape.Problem, error)
	empty  func() runtime.Object
	merger func() (*managedfields.FieldManager, error)
	// admit runs before the strategy. old is nil for a new object.
	admit func(ctx context.Context, object, old runtime.Object) []fault
}

// judge follows the server's steps, but goes on where the server would stop.
func (c *Checker) judge(ctx context.Context, k *kind, source *manifest.Object, old map[string]any) (faults []fault) {
	minor := int(c.version.Minor())
	content := topology.WithoutPasswords(withoutServerFields(source.Content))
	content, problems, size := k.shape.Verify(content, minor)
	// size is a lower bound, and the server reads nothing of a body that is too large.
	if size > maxRequest || size > maxRequest/8 && len(source.JSON()) > maxRequest {
		return []fault{{rule: "too-large", message: "the object is larger than the 3 MiB that the server accepts"}}
	}
	if _, isCRD := Defines(source); isCRD {
		if err := limitPatterns(content); err != nil {
			return []fault{{field: "spec.versions", rule: "limit", message: err.Error()}}
		}
	}
	if k.deprecation != "" {
		faults = append(faults, fault{severity: diag.Warning, field: "apiVersion", rule: "deprecated-api", message: k.deprecation})
	}
	later, undecoded := c.validate(ctx, k, content, old)
	problems = append(problems, undecoded...)
	for _, problem := range problems {
		faults = append(faults, problemFault(problem))
	}
	later = withoutUnitEchoes(settleRanges(later, minor), source)
	return append(faults, withoutEchoes(later, problems)...)
}

func (c *Checker) validate(ctx context.Context, k *kind, content, old map[string]any) (faults []fault, problems []shape.Problem) {
	defer func() {
		// The server, too, answers a panic in its rules by refusing the object.
		if cause := recover(); cause != nil {
			faults = []fault{{rule: "internal-error", message: fmt.Sprint("Kubernetes' validation failed on this object: ", cause)}}
		}
	}()
	object, problems, err := k.decode(content)
	if err != nil {
		return errorFaults(err), problems
	}
	ctx = c.requestContext(ctx, k, object)
	if accessor(object).GetName() == "" {
		return k.createUnnamed(ctx, object), problems
	}
	faults = k.create(ctx, object)
	if old != nil && !slices.ContainsFunc(problems, func(p shape.Problem) bool { return p.Rule != shape.Overflow }) {
		faults = c.update(ctx, k, content, old, faults)
	}
	return faults, problems
}

// createUnnamed judges the rest of an object that has no name.
func (k *kind) createUnnamed(ctx context.Context, object runtime.Object) []fault {
	metadata := accessor(object)
	metadata.SetName("unnamed")
	faults := slices.DeleteFunc(k.create(ctx, object), func(f fault) bool { return f.field == "metadata.name" })
	if metadata.GetGenerateName() == "" {
		return append(faults, fault{field: "metadata.name", rule: "required", message: "Required value: server-side apply needs a name"})
	}
	return append(faults, fault{
		severity: diag.Warning, field: "metadata.generateName", rule: "generate-name",
		message: "kubectl apply refuses an object with no name; davit apply makes one from this", fix: "replace `generateName` with `name`",
	})
}

// requestContext stands for an administrator's request.
func (c *Checker) requestContext(ctx context.Context, k *kind, object runtime.Object) context.Context {
	namespace := ""
	if k.strategy.NamespaceScoped() {
		namespace = cmp.Or(accessor(object).GetNamespace(), c.options.Namespace)
	}
	ctx = request.WithNamespace(logr.NewContext(ctx, logr.Discard()), namespace)
	ctx = request.WithUser(ctx, &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup}})
	info := &request.RequestInfo{IsResourceRequest: true, Verb: "patch", APIGroup: k.gvk.Group, APIVersion: k.gvk.Version}
	return request.WithRequestInfo(ctx, info)
}

// create leaves object as the server would store it, and returns what the server would say.
func (k *kind) create(ctx context.Context, object runtime.Object) (faults []fault) {
	metadata := accessor(object)
	metadata.SetNamespace(request.NamespaceValue(ctx))
	rest.WipeObjectMetaSystemFields(metadata)
	metadata.SetUID("00000000-0000-4000-8000-000000000000")
	faults = k.admit(ctx, object, nil)
	keepingTolerations(object, func() { k.strategy.PrepareForCreate(ctx, object) })
	faults = append(faults, fieldFaults(rest.ValidateCreate(ctx, object, k.strategy))...)
	if !slices.ContainsFunc(faults, fault.isError) {
		faults = append(faults, warningFaults(k.strategy.WarningsOnCreate(ctx, object))...)
	}
	return faults
}

func accessor(object runtime.Object) metav1.Object {
	metadata, _ := meta.Accessor(object) // Every kind that can be applied has metadata.
	return metadata
}

// withoutServerFields drops what `kubectl get` adds and an apply must not carry.
func withoutServerFields(content map[string]any) map[string]any {
	metadata, _ := content["metadata"].(map[string]any)
	if metadata["uid"] == nil && metadata["resourceVersion"] == nil && metadata["managedFields"] == nil {
		return content
	}
	content, metadata = maps.Clone(content), maps.Clone(metadata)
	for _, key := range []string{"uid", "resourceVersion", "managedFields"} {
		delete(metadata, key)
	}
	content["metadata"] = metadata
	return content
}
