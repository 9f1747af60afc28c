package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (d Document) parse() (*yaml.Node, []Problem) {
	if problems := d.badCharacter(); problems != nil {
		return nil, problems
	}
	if d.JSON {
		builder := jsonTree{decoder: json.NewDecoder(strings.NewReader(d.Text)), rest: d}
		builder.decoder.UseNumber()
		return builder.node(), nil
	}
	if strings.HasPrefix(d.Text, "---") {
		return nil, d.problemAt(0, "syntax", "only a comment may follow --- on its line", "put --- on a line of its own")
	}
	if onlyDirectives(d.Text) {
		return nil, nil
	}
	root, err := parseYAML(d.Text)
	if err != nil {
		return nil, d.explain(err)
	}
	if root != nil {
		d.shift(root)
	}
	return root, nil
}

// tooLargeForLibraries counts the marks that start values, of which there are at least as many as values.
func (d Document) tooLargeForLibraries() bool {
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- "} {
		marks += strings.Count(d.Text, mark)
	}
	return marks > MaxUnusualValues
}

// onlyDirectives spots the `%YAML 1.1` above a first ---.
func onlyDirectives(text string) bool {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line != "..." && line[0] != '#' && !strings.HasPrefix(line, "%YAML ") {
			return false
		}
	}
	return true
}

func parseYAML(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// kubectl drops in silence whatever follows the first value.
	if err := decoder.Decode(&second); err == nil {
		return nil, fmt.Errorf("yaml: line %d: did not find expected <document start>", second.Line)
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return first.Content[0], nil
}

func (d Document) shift(node *yaml.Node) {
	if node.Line == 1 {
		node.Column += d.Column - 1
	}
	node.Line += d.Line - 1
	for _, child := range node.Content {
		d.shift(child)
	}
}

// jsonTree builds nodes from valid JSON, not all of which the YAML library reads.
type jsonTree struct {
	decoder *json.Decoder
	rest    Document
	offset  int // of rest, in the decoder's input
}

func (t *jsonTree) node() *yaml.Node {
	ahead := strings.TrimLeft(t.rest.Text[int(t.decoder.InputOffset())-t.offset:], " \t\n,:")
	passed := len(t.rest.Text) - len(ahead)
	t.rest, t.offset = t.rest.from(passed), t.offset+passed
	node := &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Line: t.rest.Line, Column: t.rest.Column}
	token, _ := t.decoder.Token()
	switch token := token.(type) {
	case json.Delim:
		node.Kind, node.Style = yaml.SequenceNode, yaml.FlowStyle
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		for t.decoder.More() {
			node.Content = append(node.Content, t.node())
		}
		_, _ = t.decoder.Token()
	case string:
		node.Value = token
	case nil:
		node.Value, node.Style, node.Tag = "null", 0, "!!null"
	default:
		node.Value, node.Style = fmt.Sprint(token), 0
	}
	return node
}
