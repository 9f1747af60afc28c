package document

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// outline builds, from what the scanner passes, the nodes that the YAML library
// would give, less their comments and any tag but that of null. A nil one notes nothing.
type outline struct {
	// rest is the document from the last node on, and offset is where that starts.
	rest   Document
	offset int
	// nodes holds the collections that are open, each followed by its members so far.
	nodes []*yaml.Node
	// members gives, for each open collection, the index in nodes of its first member.
	members []int
}

// add notes a node. Offsets must not go back.
func (o *outline) add(kind yaml.Kind, offset int) *yaml.Node {
	o.rest, o.offset = o.rest.from(offset-o.offset), offset
	node := &yaml.Node{Kind: kind, Line: o.rest.Line, Column: o.rest.Column}
	o.nodes = append(o.nodes, node)
	return node
}

func (o *outline) scalar(offset int, text string) {
	if o == nil {
		return
	}
	node := o.add(yaml.ScalarNode, offset)
	node.Value = text
	switch o.rest.Text[0] {
	case '"':
		node.Style = yaml.DoubleQuotedStyle
	case '\'':
		node.Style = yaml.SingleQuotedStyle
	case '|':
		node.Style = yaml.LiteralStyle
	case '>':
		node.Style = yaml.FoldedStyle
	default:
		if value, found := word(text); found && value == nil {
			node.Tag = "!!null"
		}
	}
}

func (o *outline) open(kind yaml.Kind, offset int) {
	if o == nil {
		return
	}
	if node := o.add(kind, offset); o.rest.Text[0] == '[' || o.rest.Text[0] == '{' {
		node.Style = yaml.FlowStyle
	}
	o.members = append(o.members, len(o.nodes))
}

func (o *outline) close() {
	if o == nil {
		return
	}
	first := o.members[len(o.members)-1]
	o.nodes[first-1].Content = slices.Clone(o.nodes[first:])
	o.nodes, o.members = o.nodes[:first], o.members[:len(o.members)-1]
}
