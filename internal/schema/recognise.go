package schema

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Recognise finds the Kubernetes types that a CRD embeds, by their structure.
// It maps each such object under root to an outline of the type that it copies.
// The copy may lack fields, being of an older release, and keeps its own limits.
func Recognise(root *Type) map[*Type]*Type {
	found := map[*Type]*Type{}
	var visit func(t *Type, field string, expected *Type)
	visit = func(t *Type, field string, expected *Type) {
		t = t.Member()
		if t.Shape != Object || t.ID != "" {
			return
		}
		if expected == nil || !covers(t, expected) {
			expected = bestMatch(t, field)
		}
		if expected != nil && t != root {
			found[t] = expected
		}
		for _, f := range t.Fields {
			var inner *Type
			if found[t] != nil {
				inner = expected.Field(f.Name).Type.Member()
			}
			visit(f.Type, f.Name, inner)
		}
	}
	visit(root, "", nil)
	return found
}

// Member looks through arrays and maps, to the type of what they finally hold.
func (t *Type) Member() *Type {
	for t.Shape == Array || t.Shape == Map {
		t = t.Elem
	}
	return t
}

type candidate struct {
	*Type
	// usedAs holds the names that Kubernetes gives to fields of this type.
	usedAs []string
}

// candidates indexes, by each of their fields, the types that CRDs commonly embed.
var candidates = sync.OnceValue(func() map[string][]*candidate {
	index, seen := map[string][]*candidate{}, map[*Type]*candidate{}
	var add func(t *Type, field string)
	add = func(t *Type, field string) {
		if t = t.Member(); t.ID == "" || t.ID == objectMetaID {
			return
		}
		if seen[t] == nil {
			seen[t] = &candidate{Type: t}
			for _, f := range t.Fields {
				index[f.Name] = append(index[f.Name], seen[t])
				add(f.Type, f.Name)
			}
		}
		seen[t].usedAs = append(seen[t].usedAs, strings.ToLower(field))
	}
	known := outlines{}
	for _, root := range []any{
		corev1.PodTemplateSpec{}, corev1.ServiceSpec{}, corev1.ObjectReference{}, corev1.SecretReference{},
		networkingv1.NetworkPolicySpec{}, networkingv1.IngressSpec{}, rbacv1.PolicyRule{},
		batchv1.JobTemplateSpec{}, appsv1.DeploymentStrategy{}, autoscalingv2.HorizontalPodAutoscalerSpec{},
	} {
		add(known.of(reflect.TypeOf(root)), "")
	}
	add(known.of(reflect.TypeFor[metav1.Condition]()), "conditions")
	return index
})

// bestMatch needs more than shape for a small type: any {name} would
// otherwise be a LocalObjectReference, and any {name, value} a Sysctl.
func bestMatch(t *Type, field string) *Type {
	if len(t.Fields) == 0 || t.Title != "" {
		return nil
	}
	var best *Type
	bestScore, tied := 0, false
	for _, c := range candidates()[t.Fields[0].Name] {
		if !covers(t, c.Type) || !fits(t, c.Type) {
			continue
		}
		score := 0
		if slices.Contains(c.usedAs, strings.ToLower(field)) {
			score += 200
		}
		if sameOpening(t.Description, c.Description) {
			score += 400
		}
		if first := t.Fields[0]; sameOpening(first.Description, c.Field(first.Name).Description) {
			score += 100
		}
		if score == 0 && countFields(t) < 5 {
			continue
		}
		score += 100 - (len(c.Fields) - len(t.Fields))
		if score > bestScore {
			best, bestScore, tied = c.Type, score, false
		} else if score == bestScore {
			tied = true
		}
	}
	if tied {
		return nil
	}
	return best
}

func sameOpening(a, b string) bool {
	const length = 30
	return len(a) >= length && len(b) >= length && a[:length] == b[:length]
}

func countFields(t *Type) int {
	count := len(t.Fields)
	for _, f := range t.Fields {
		count += countFields(f.Type.Member())
	}
	return count
}

// covers reports whether t has enough of a built-in type's fields to be a copy of it.
func covers(t, builtin *Type) bool {
	return builtin.ID != "" && !t.Open && 2*len(t.Fields) >= len(builtin.Fields) &&
		!slices.ContainsFunc(builtin.Fields, func(f Field) bool { return f.Required && t.Field(f.Name) == nil })
}

// fits reports whether everything that t describes has a place in a built-in type.
func fits(t, builtin *Type) bool {
	switch {
	case builtin.Shape == Quantity || builtin.Shape == IntOrString:
		return t.Shape == IntOrString || t.Shape == String || t.Shape == Any
	case t.Shape != builtin.Shape:
		return false
	case t.Elem != nil:
		return fits(t.Elem, builtin.Elem)
	case t.ID != "":
		return t == builtin
	}
	for _, f := range t.Fields {
		if other := builtin.Field(f.Name); other == nil || !fits(f.Type, other.Type) {
			return false
		}
	}
	return true
}
