package manifest

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/secret"
)

func (s *source) secretPaths(value any) []secret.Path {
	content, _ := value.(map[string]any)
	skip := 0
	if items, isList := value.([]any); isList {
		content, skip = map[string]any{"kind": "List", "items": items}, 1
	} else if s.bare {
		content, skip = map[string]any{"apiVersion": "provision.davit.dev/v1", "spec": value}, 1
	}
	paths := secret.Paths(content)
	if s.bare {
		for _, kind := range []string{"KubernetesSecret", "KubernetesResourceInstance"} {
			paths = append(paths, secret.Paths(map[string]any{"kind": kind, "spec": value})...)
		}
	}
	for i := range paths {
		paths[i] = paths[i][skip:]
	}
	return paths
}

func (l *layout) markSecrets(paths []secret.Path) {
	if len(paths) == 0 {
		return
	}
	l.firstNode, l.firstSecret = map[int]int{}, map[int]int{}
	markColumns(l.Root, l.firstNode, map[*yaml.Node]bool{})
	seen := map[*yaml.Node]bool{}
	for _, path := range paths {
		key, value, _ := l.Follow(path)
		if key != nil && (secret.IsStray(key.Value, value.Value) || value.Tag == "!!null") {
			markColumns(key, l.firstSecret, seen)
		}
		markColumns(value, l.firstSecret, seen)
	}
}

// markColumns notes the first column on each line at which node, or anything that it holds or refers to, starts.
func markColumns(node *yaml.Node, columns map[int]int, seen map[*yaml.Node]bool) {
	if node == nil || seen[node] {
		return
	}
	if node.Anchor != "" {
		seen[node] = true
	}
	if column, marked := columns[node.Line]; !marked || node.Column < column {
		columns[node.Line] = node.Column
	}
	markColumns(node.Alias, columns, seen)
	for _, child := range node.Content {
		markColumns(child, columns, seen)
	}
}

// excerpt returns a line of the document, cut off where the first secret on it starts.
func (s *source) excerpt(line, column int) string {
	l := s.layout()
	if l.Root == nil || line < s.Line || line-s.Line >= len(l.lines) {
		return ""
	}
	text := s.line(l.lines[line-s.Line], line)
	if l.firstNode == nil {
		return text
	}
	// What comes before the first node may be the end of a secret from the line above.
	start, hasNode := l.firstNode[line]
	if !hasNode || strings.Trim(beforeColumn(text, start), " \t-") != "" {
		return ""
	}
	cut, hasSecret := l.firstSecret[line]
	if !hasSecret {
		// A comment beside a Secret's key often holds the value in the clear.
		text, _, _ = strings.Cut(text, " #")
		return text
	}
	if cut < column {
		return ""
	}
	return beforeColumn(text, cut) + secret.Hidden
}

func beforeColumn(line string, column int) string {
	for offset := range line {
		if column--; column <= 0 {
			return line[:offset]
		}
	}
	return line
}

// line pads the first line of a document that starts in the middle of one.
func (s *source) line(text string, number int) string {
	const longestPadding = 1 << 12
	switch {
	case number > s.Line || s.Column == 1:
		return text
	case s.Column > longestPadding:
		return ""
	}
	return strings.Repeat(" ", s.Column-1) + text
}
