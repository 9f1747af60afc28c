package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"davit.dev/davit/internal/check/shape"
	"davit.dev/davit/internal/diag"
)

// The methods by which an API type tells its history.
type (
	introduced interface{ APILifecycleIntroduced() (major, minor int) }
	removed    interface{ APILifecycleRemoved() (major, minor int) }
)

// refusal is why a kind cannot be judged.
type refusal struct {
	fault
	verdict Verdict
}

func (c *Checker) kindOf(gvk schema.GroupVersionKind) (*kind, refusal) {
	if builtin := builtins()[gvk]; builtin != nil {
		k := builtin()
		if k.since > int(c.version.Minor()) {
			return nil, notServed("unserved-api", "", "Kubernetes %s does not serve %s; it came in 1.%d", c.version, describe(gvk), k.since)
		}
		return k, refusal{}
	}
	if definition := c.definitionOf(gvk.GroupKind()); definition != nil {
		return c.customKind(definition, gvk)
	}
	return nil, c.explainAbsence(gvk)
}

func (c *Checker) explainAbsence(gvk schema.GroupVersionKind) refusal {
	fix := c.replacement(gvk)
	example, _ := clientscheme.Scheme.New(gvk)
	if example == nil {
		example, _ = extensionScheme().New(gvk)
	}
	if life, ok := example.(removed); ok {
		if _, minor := life.APILifecycleRemoved(); minor <= int(c.version.Minor()) {
			return notServed("removed-api", fix, "%s was removed in Kubernetes 1.%d", describe(gvk), minor)
		}
	}
	prerelease := strings.Contains(gvk.Version, "alpha") || strings.Contains(gvk.Version, "beta")
	switch _, hasHistory := example.(removed); {
	case gvk.Kind == "PodSecurityPolicy" && (gvk.Group == "policy" || gvk.Group == "extensions"):
		fix = "label the Namespace with `pod-security.kubernetes.io/enforce` instead"
		return notServed("removed-api", fix, "PodSecurityPolicy was removed in Kubernetes 1.25")
	case hasHistory || example != nil && prerelease && fix == "":
		return c.unchecked(fix, "%s is off unless the cluster turns it on, so it was not checked", describe(gvk))
	case example != nil && !prerelease:
		return notServed("unserved-api", "", "%s cannot be applied: the server does not store it", describe(gvk))
	// No CRD can define a kind in a group without a dot.
	case !strings.Contains(gvk.Group, ".") || builtinGroups()[gvk.Group] && fix != "":
		r := notServed("unserved-api", fix, "Kubernetes %s does not serve %s", c.version, describe(gvk))
		if builtinGroups()[gvk.Group] && !strings.HasPrefix(fix, "use") {
			r.field = "kind"
		}
		return r
	}
	// Many projects have a kind named like a built-in one, so only a group that is nearly built in is taken for a slip.
	near := shape.Closest(gvk.Group, slices.Collect(maps.Keys(builtinGroups())))
	if fix == "" || strings.HasPrefix(fix, "use") && (near == "" || !Builtin(schema.GroupKind{Group: near, Kind: gvk.Kind})) {
		fix = "give its CustomResourceDefinition with --crds or --crds-from-cluster"
	}
	return c.unchecked(fix, "no schema for %s, so it was not checked", describe(gvk))
}

// replacement names the served kind that was probably meant.
func (c *Checker) replacement(gvk schema.GroupVersionKind) string {
	var siblings, versions []string
	for other, builtin := range builtins() {
		if other.Kind == gvk.Kind && builtin().since <= int(c.version.Minor()) {
			versions = append(versions, other.GroupVersion().String())
		} else if other.Group == gvk.Group && other.Kind != gvk.Kind {
			siblings = append(siblings, other.Kind)
		}
	}
	for other := range c.definitions {
		if other.Group == gvk.Group {
			siblings = append(siblings, other.Kind)
		}
	}
	if len(versions) > 0 {
		return "use `apiVersion: " + slices.Max(versions) + "`"
	}
	if meant := shape.Closest(gvk.Kind, siblings); meant != "" {
		return "did you mean `" + meant + "`?"
	}
	return ""
}

var builtinGroups = sync.OnceValue(func() map[string]bool {
	groups := map[string]bool{}
	for gvk := range builtins() {
		groups[gvk.Group] = true
	}
	return groups
})

func describe(gvk schema.GroupVersionKind) string {
	return gvk.GroupVersion().String() + " " + gvk.Kind
}

func notServed(rule, fix, format string, args ...any) refusal {
	return refusal{fault{field: "apiVersion", rule: rule, message: fmt.Sprintf(format, args...), fix: fix}, Invalid}
}

func (c *Checker) unchecked(fix, format string, args ...any) refusal {
	r := refusal{fault{field: "kind", rule: RuleUnknownKind, message: fmt.Sprintf(format, args...), fix: fix}, Unchecked}
	if c.options.AllowUnknownKinds {
		r.severity = diag.Warning
	}
	return r
}
