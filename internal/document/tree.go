package document

import (
	"cmp"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Tree is a document's nodes, with their places in the file. It is safe for concurrent use.
type Tree struct {
	// Root is nil for a document that is empty, does not parse, or is past MaxUnusualValues.
	Root *yaml.Node

	mutex   sync.Mutex
	entries map[*yaml.Node]map[string][2]*yaml.Node
}

// Tree reads the document for its places. Where it finds them, it also returns what Value does.
func (d Document) Tree() (*Tree, any) {
	tree := &Tree{entries: map[*yaml.Node]map[string][2]*yaml.Node{}}
	if d.tooLargeForLibraries() {
		return tree, nil
	}
	s := scanner{text: d.Text, json: d.JSON, outline: &outline{rest: d}}
	value, ok := s.document()
	switch {
	case !ok:
		tree.Root, _ = d.parse()
		value, _ = d.Value()
	case d.item:
		tree.Root, value = s.outline.nodes[0].Content[0], value.([]any)[0]
	case len(s.outline.nodes) > 0:
		tree.Root = s.outline.nodes[0]
	}
	return tree, value
}

// entry returns the key and value nodes of a mapping's entry, or nils.
func (t *Tree) entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	byName := t.entries[mapping]
	if byName == nil {
		byName = map[string][2]*yaml.Node{}
		eachEntry(mapping, func(key, value *yaml.Node) { byName[KeyName(key)] = [2]*yaml.Node{key, value} })
		t.entries[mapping] = byName
	}
	return byName[name][0], byName[name][1]
}

// eachEntry visits a mapping's entries so that the last of one name is the one
// that counts. As in kubectl, a merge overrides the keys written above it.
func eachEntry(mapping *yaml.Node, visit func(key, value *yaml.Node)) {
	if mapping = cmp.Or(mapping.Alias, mapping); mapping.Kind != yaml.MappingNode {
		return
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		switch key, value := mapping.Content[i], mapping.Content[i+1]; {
		case !isMerge(key):
			visit(key, value)
		case value.Kind == yaml.SequenceNode:
			for j := len(value.Content) - 1; j >= 0; j-- {
				eachEntry(value.Content[j], visit)
			}
		default:
			eachEntry(value, visit)
		}
	}
}

// Follow walks a path of keys (string) and indexes (int) as far as it exists.
// It returns the last value reached, its key if it has one, and the steps taken.
func (t *Tree) Follow(path []any) (key, value *yaml.Node, steps int) {
	value = t.Root
	for _, step := range path {
		var nextKey, next *yaml.Node
		switch step := step.(type) {
		case string:
			nextKey, next = t.entry(value, step)
		case int:
			if list := cmp.Or(value.Alias, value); list.Kind == yaml.SequenceNode && step < len(list.Content) {
				next = list.Content[step]
			}
		}
		if next == nil {
			break
		}
		key, value = nextKey, next
		steps++
	}
	return key, value, steps
}
