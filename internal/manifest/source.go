package manifest

import (
	"slices"
	"strings"
	"sync"
	"weak"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
	"davit.dev/davit/internal/secret"
)

// source is one document of a file. Places in it are worked out only when a finding needs one.
type source struct {
	document.Document
	file string
	// bare marks a value that --kind made the spec of an object.
	bare bool

	mutex sync.Mutex
	// The tree is many times the size of the text, so the collector may take it back.
	cached weak.Pointer[layout]
	// pinned keeps the tree of a document with many objects, which would otherwise be parsed again for each.
	pinned *layout
}

// layout is what findings need to know of a document.
type layout struct {
	*document.Tree
	lines []string
	// firstNode and firstSecret give a column by line. They are nil in a document without secrets.
	firstNode, firstSecret map[int]int
}

func (s *source) layout() *layout {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	l := s.cached.Value()
	if l == nil {
		l = &layout{Tree: s.Tree(), lines: strings.Split(s.Text, "\n")}
		if value, _ := s.Value(); l.Root != nil {
			l.markSecrets(s.secretPaths(value))
		}
		s.cached = weak.Make(l)
		const large = 64 << 10
		if len(s.Text) > large {
			s.pinned = l
		}
	}
	return l
}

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
	runes := []rune(text)
	// What comes before the first node may be the end of a secret from the line above.
	start := min(l.firstNode[line]-1, len(runes))
	if start < 0 || strings.Trim(string(runes[:start]), " \t-") != "" {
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
	return string(runes[:min(cut-1, len(runes))]) + secret.Hidden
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

// written is the origin of an object that stands in a document, at path.
type written struct {
	source *source
	path   []any
	bare   bool
}

// rewritten is the origin of an object whose content is no longer what its document says.
type rewritten struct{ *written }

func (s *source) object(content map[string]any, path []any) *Object {
	// One allocation serves the object and its origin.
	both := &struct {
		Object
		written
	}{Object{Content: content}, written{source: s, path: path, bare: s.bare}}
	both.origin = &both.written
	both.Position = s.position(path)
	return &both.Object
}

func (s *source) position(path []any) diag.Position {
	if path != nil {
		if l := s.layout(); l.Root != nil {
			_, value, _ := l.Follow(path)
			return diag.Position{File: s.file, Line: value.Line, Column: value.Column}
		}
	}
	line, column := s.Start()
	return diag.Position{File: s.file, Line: line, Column: column}
}

func (w *written) locate(_ *Object, path []any) place {
	if w.bare {
		if len(path) == 0 || path[0] != "spec" {
			path = []any{"spec", "name"}
		}
		path = path[1:]
	}
	return w.source.locate(slices.Concat(w.path, path))
}

func (s *source) locate(path []any) place {
	l := s.layout()
	if l.Root == nil {
		return place{}
	}
	key, value, steps := l.Follow(path)
	marked := value
	if key != nil {
		marked = key
	}
	found := place{Position: diag.Position{File: s.file, Line: marked.Line, Column: marked.Column}, source: s}
	if steps == len(path) {
		found.key, found.value = key, value
		if value.Alias != nil {
			found.value = value.Alias
		}
	}
	return found
}

// finding is an error at a path into a document that is not an object.
func (s *source) finding(path []any, rule, message string) diag.Finding {
	at := s.locate(path).Position
	return diag.Finding{Severity: diag.Error, Position: at, Rule: rule, Message: message, Excerpt: s.excerpt(at.Line, at.Column)}
}
