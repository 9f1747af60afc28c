package document

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
	kyaml "sigs.k8s.io/yaml"
)

// libraryValue reads any document with kubectl's own libraries. They know no
// positions and let the last of two keys win, so the tree is inspected first.
func (d Document) libraryValue() (any, []Problem) {
	root, problems := d.parse()
	if root == nil {
		return nil, problems
	}
	inspection := inspector{sizes: map[*yaml.Node]size{}}
	if inspection.measure(root, 0); inspection.problems != nil {
		return nil, inspection.problems
	}
	value, err := decode(d.Text, d.JSON)
	if err != nil {
		return nil, d.explain(err)
	}
	return value, nil
}

func decode(text string, isJSON bool) (value any, err error) {
	data := readOnly(text)
	if !isJSON {
		if data, err = kyaml.YAMLToJSON(data); err != nil {
			return nil, err
		}
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &value); err != nil {
		return nil, err
	}
	return wholeNumbers(value), nil
}

// wholeNumbers turns 2.0 into 2, as the trip to the server does.
func wholeNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			value[key] = wholeNumbers(entry)
		}
	case []any:
		for i, item := range value {
			value[i] = wholeNumbers(item)
		}
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < 1<<63 {
			return int64(value)
		}
	}
	return value
}

// size is that of a node with its aliases expanded.
type size struct{ bytes, depth int }

type inspector struct {
	sizes    map[*yaml.Node]size // of the anchored nodes that have ended
	aliased  int
	stopped  bool
	problems []Problem
}

func (in *inspector) report(node *yaml.Node, rule, message, fix string) {
	if !in.stopped {
		in.problems = append(in.problems, Problem{Line: node.Line, Column: node.Column, Rule: rule, Message: message, Fix: fix})
	}
	in.stopped = in.stopped || rule == "limit"
}

func tooDeep() string {
	return fmt.Sprintf("values are nested deeper than the limit of %d levels", MaxDepth)
}

func (in *inspector) measure(node *yaml.Node, depth int) size {
	const nodeBytes = 16
	total := size{bytes: nodeBytes + len(node.Value)}
	switch node.Kind {
	case yaml.AliasNode:
		var ended bool
		if total, ended = in.sizes[node.Alias]; !ended {
			in.report(node, "syntax", "this alias stands inside the value that it refers to", "")
		}
		if in.aliased += total.bytes; in.aliased > MaxAliasBytes {
			in.report(node, "limit", fmt.Sprintf("aliases expand past the limit of %d MiB", MaxAliasBytes>>20), "")
		}
	case yaml.ScalarNode:
		// The library's own error quotes the value, and has no line.
		if node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!bool" && node.Decode(new(any)) != nil {
			in.report(node, "syntax", "the value is not of the type that its tag names", "remove the tag")
		}
	case yaml.MappingNode:
		in.checkKeys(node)
		total.depth = 1
	case yaml.SequenceNode:
		total.depth = 1
	}
	if depth+total.depth > MaxDepth {
		in.report(node, "limit", tooDeep(), "")
	}
	for i, child := range node.Content {
		if in.stopped {
			break
		}
		if isKey := node.Kind == yaml.MappingNode && i%2 == 0; !isKey && isPlain(child) && isNotFinite(child.Value) {
			in.report(child, "syntax", "YAML reads this as infinity or not-a-number, which JSON cannot carry", "quote it")
		}
		inner := in.measure(child, depth+1)
		total = size{total.bytes + inner.bytes, max(total.depth, inner.depth+1)}
	}
	if node.Anchor != "" {
		in.sizes[node] = total
	}
	return total
}

func isNotFinite(text string) bool {
	switch text {
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return true
	}
	return false
}

func (in *inspector) checkKeys(mapping *yaml.Node) {
	seen := make(map[string]*yaml.Node, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		switch target := cmp.Or(key.Alias, key); {
		case target.Kind != yaml.ScalarNode:
			in.report(key, "syntax", "a key must be a string, not a list or a mapping", templateFix)
			continue
		case target.Tag == "!!null":
			in.report(key, "syntax", "YAML reads this key as null", "quote it")
			continue
		case isMerge(key):
			continue
		}
		name := KeyName(key)
		first, repeated := seen[name]
		if !repeated {
			seen[name] = key
			continue
		}
		fix := "remove one of them"
		if name == "apiVersion" || name == "kind" {
			fix = "put a line of --- between two objects"
		} else if first.Value != key.Value {
			fix = fmt.Sprintf("quote `%s` and `%s`, which YAML reads alike", first.Value, key.Value)
		}
		in.report(key, "duplicate-key", fmt.Sprintf("duplicate key %q: on line %d and again on line %d", name, first.Line, key.Line), fix)
		if mapping.Content[i+1].Tag == "!!null" && !in.stopped {
			// A key with no value may be what follows a comma in a bare value.
			in.problems[len(in.problems)-1].Quotes = name
		}
	}
}

func isPlain(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

// KeyName returns a key as kubectl reads it, for which a bare `on` is "true".
func KeyName(key *yaml.Node) string {
	key = cmp.Or(key.Alias, key)
	if !isPlain(key) || strings.Contains(key.Value, "\n") || surelyString(key.Value) {
		return key.Value
	}
	value, _ := decode(key.Value+": 0", false)
	entries, _ := value.(map[string]any)
	for name := range entries {
		return name
	}
	return key.Value
}
