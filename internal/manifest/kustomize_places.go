package manifest

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/secret"
)

// sources holds what a kustomization was built from, outermost first. Kustomize
// keeps no places, so a field is traced to whichever source has its value.
type sources struct {
	root      *kustomization
	resources map[string][]*Object // by kind
	patches   []patch
	settings  []*kustomization
	// copied hides secret values where replacements or vars may have put them in other objects.
	copied *secret.Redactor
}

// patch is a strategic merge patch or a list of JSON patch operations.
type patch struct {
	source     *source
	merged     *Object
	operations []any
}

func (s *sources) addResource(o *Object) {
	if s.resources == nil {
		s.resources = map[string][]*Object{}
	}
	s.resources[o.Kind()] = append(s.resources[o.Kind()], o)
}

// addSettings notes a kustomization, and each of its generators as the object that it makes.
func (s *sources) addSettings(k *kustomization) {
	s.settings = append(s.settings, k)
	for key, kind := range map[string]string{"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"} {
		for i, generator := range listAt(k.content, key) {
			if generator, isMap := generator.(map[string]any); isMap {
				s.addResource(k.source.object(map[string]any{"kind": kind, "metadata": generator}, []any{key, i}))
			}
		}
	}
}

// object gives built content its places.
func (s *sources) object(content map[string]any) *Object {
	o := New(content, diag.Position{File: s.root.file, Line: 1, Column: 1})
	from := &kustomized{sources: s, resource: closest(s.resources[o.Kind()], o)}
	o.origin = from
	contributors := []*Object{from.resource}
	for _, p := range s.patches {
		if p.merged != nil && p.merged.sops != nil && p.merged.Kind() == o.Kind() && strings.Contains(o.Name(), p.merged.Name()) {
			contributors = append(contributors, p.merged)
		}
	}
	for _, c := range contributors {
		if c != nil && c.sops != nil {
			o.sops = cmp.Or(o.sops, &sopsValues{})
			o.sops.paths, o.sops.plain = append(o.sops.paths, c.sops.paths...), append(o.sops.plain, c.sops.plain...)
			o.Encrypted = o.Encrypted || c.Encrypted
		}
	}
	if from.resource != nil {
		o.Position = from.resource.Position
	}
	return o
}

// closest picks the resource that built was made from. Its name may have gained a prefix and a suffix.
func closest(resources []*Object, built *Object) *Object {
	var best *Object
	bestScore, name := -1, built.Name()
	for _, r := range resources {
		if !strings.Contains(name, r.Name()) {
			continue
		}
		if score := shared(r.Content, built.Content)<<10 + len(r.Name()); score > bestScore {
			best, bestScore = r, score
		}
	}
	return best
}

// shared counts the values that a and b have at the same path.
func shared(a, b any) (count int) {
	switch a := a.(type) {
	case map[string]any:
		other, _ := b.(map[string]any)
		for key, value := range a {
			count += shared(value, other[key])
		}
	case []any:
		other, _ := b.([]any)
		for i := range min(len(a), len(other)) {
			count += shared(a[i], other[i])
		}
	default:
		if a == b {
			return 1
		}
	}
	return count
}

// kustomized is the origin of an object that kustomize built.
type kustomized struct {
	sources  *sources
	resource *Object // nil for one from a remote base or a plugin
}

func (k *kustomized) locate(o *Object, path []any) place {
	var inResource place
	if k.resource != nil {
		translated, value, whole := translate(o.Content, k.resource.Content, path)
		inResource = k.resource.place(translated)
		if built, _ := valueAt(o.Content, path); whole && (isCollection(built) || built == value) {
			return inResource
		}
	}
	found := k.inPatches(o, path)
	if found.File == "" {
		found = k.inSettings(o, path)
	}
	if found.File == "" {
		inResource.key, inResource.value = nil, nil
		return inResource
	}
	if len(o.secrets().paths) > 0 {
		// A patch need not say that it is for a Secret, so its lines cannot be masked.
		found.source = nil
	}
	return found
}

// inPatches prefers a patch that names the object, since one with a target may name anything.
func (k *kustomized) inPatches(o *Object, path []any) (found place) {
	built, _ := valueAt(o.Content, path)
	gives := func(from, candidate any, path []any) ([]any, bool) {
		translated, value, whole := translate(from, candidate, path)
		return translated, whole && (isCollection(built) && isCollection(value) || reflect.DeepEqual(built, value))
	}
	for _, p := range k.sources.patches {
		if p.merged != nil && p.merged.Kind() == o.Kind() {
			if translated, ok := gives(o.Content, p.merged.Content, path); ok && strings.Contains(o.Name(), p.merged.Name()) {
				return p.merged.place(translated)
			} else if ok && found.File == "" {
				found = p.merged.place(translated)
			}
		}
		for i, operation := range slices.Backward(p.operations) {
			operation, _ := operation.(map[string]any)
			steps, leads := pointerLeadsTo(stringAt(operation, "path"), path)
			from, _ := valueAt(o.Content, path[:steps])
			if translated, ok := gives(from, operation["value"], path[steps:]); leads && ok && found.File == "" {
				found = p.source.locate(append([]any{i, "value"}, translated...))
			}
		}
	}
	return found
}

// inSettings finds a value that a kustomization's own transformers set.
func (k *kustomized) inSettings(o *Object, path []any) (found place) {
	if len(path) < 2 {
		return found
	}
	built, _ := valueAt(o.Content, path)
	text := scalarText(built)
	last, _ := path[len(path)-1].(string)
	candidates := [][]string{{"commonLabels", last}, {"labels", "pairs", last}, {"commonAnnotations", last}}
	switch last {
	case "namespace":
		candidates = [][]string{{"namespace"}}
	case "name":
		candidates = append(candidates, []string{"namePrefix"}, []string{"nameSuffix"})
	case "image":
		candidates = [][]string{{"images", "newTag"}, {"images", "newName"}, {"images", "digest"}}
	}
	// A name that was wrong before it got its prefix is the resource's fault.
	blameAffix := k.resource == nil || validation.IsDNS1123Label(k.resource.Name()) == nil
	for _, settings := range k.sources.settings {
		for _, keys := range candidates {
			eachString(settings.content, nil, keys, func(at []any, value string) {
				partly := last == "image" || strings.HasPrefix(keys[0], "name") && last == "name" && blameAffix
				if found.File == "" && (value == text || partly && strings.Contains(text, value)) {
					found = settings.source.locate(at)
				}
			})
		}
		for i, entry := range listAt(settings.content, "replicas") {
			if entry, _ := entry.(map[string]any); found.File == "" && last == "replicas" && text != "" && scalarText(entry["count"]) == text {
				found = settings.source.locate([]any{"replicas", i, "count"})
			}
		}
	}
	return found
}
