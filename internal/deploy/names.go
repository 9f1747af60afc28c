package deploy

import (
	"fmt"
	"reflect"
	"slices"

	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apiserver/pkg/storage/names"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/release"
)

// GenerateNames names the objects that have only a generateName. The server would make up
// a new name each time. This one follows from the content, so that the same bundle finds
// the same object again, after a kill too, and a changed one makes a new object.
func GenerateNames(objects []*manifest.Object, owner string) []*manifest.Object {
	const suffixLength = 5 // as the server's
	objects = slices.Clone(objects)
	alike, taken := map[string]int{}, map[string]bool{}
	for i, object := range objects {
		prefix := textAt(object.Content, "metadata", "generateName")
		if prefix == "" || object.Name() != "" {
			continue
		}
		seed := release.DigestOf(object.Content)
		// A name must not help to guess a secret, and an edit must not leave data behind.
		if len(object.SecretValues()) > 0 || holdsData(object.GVK().GroupKind()) {
			seed = object.Kind() + " " + object.Namespace() + "/" + prefix
		}
		var name string
		for name == "" || taken[name] { // among a thousand, two are likely to get the same suffix
			alike[seed]++
			suffix := utilrand.SafeEncodeString(release.DigestOf([]any{owner, seed, alike[seed]})[:suffixLength])
			name = prefix[:min(len(prefix), names.MaxGeneratedNameLength)] + suffix
		}
		taken[name] = true
		metadata, content := withEntries(mapAt(object.Content, "metadata")), withEntries(object.Content)
		metadata["name"], content["metadata"] = name, metadata
		objects[i] = object.WithContent(content)
	}
	return objects
}

// add takes an item into the plan, unless it repeats another. A hook may have the name of another
// hook, or of a regular object: such namesakes write the one live object, each in its turn.
func (p *Plan) add(it *item) {
	first := p.byID[it.identity()]
	if first == nil {
		p.byID[it.identity()], p.items = it, append(p.items, it)
		return
	}
	namesakes := first.withNamesakes()
	if i := slices.IndexFunc(namesakes, it.sharesTurn); i >= 0 {
		if !reflect.DeepEqual(namesakes[i].desired, it.desired) {
			p.report(it.source.Finding(diag.Error, "metadata.name", "defined-twice",
				fmt.Sprintf("%s is also defined at %s, with different content", it, namesakes[i].source.Position)))
		}
		return
	}
	namesakes, p.items = append(namesakes, it), append(p.items, it)
	for _, namesake := range namesakes {
		namesake.namesakes = namesakes
	}
	if it.hook == nil {
		p.byID[it.identity()] = it
	}
}

func (it *item) withNamesakes() []*item {
	if it.namesakes == nil {
		return []*item{it}
	}
	return it.namesakes
}

// sharesTurn reports whether two items would be written at the same point of a run.
func (it *item) sharesTurn(other *item) bool {
	if it.hook == nil || other.hook == nil {
		return it.hook == other.hook
	}
	return it.hook.weight == other.hook.weight && slices.Equal(it.hook.events, other.hook.events)
}

// leads reports whether an item stands for its namesakes, as a regular object always does.
func (p *Plan) leads(it *item) bool { return p.byID[it.identity()] == it }

// sharedEntry is the one inventory entry of an item and its namesakes.
func (it *item) sharedEntry() release.Entry {
	entry := it.entry
	for _, other := range it.namesakes {
		if other.hook == nil || other.action == Skip {
			continue
		}
		if other.progress < committed {
			entry.UID = "" // it may yet be created anew
		}
		// A regular Job's outcome is its own.
		if unfinished(other.entry.Outcome) && (it.hook != nil || it.groupKind() != jobKind) {
			entry.Outcome = other.entry.Outcome
		}
	}
	return entry
}
