package manifest

import (
	"slices"
	"strings"
	"sync"
	"weak"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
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
		tree, value := s.Tree()
		l = &layout{Tree: tree, lines: strings.Split(s.Text, "\n")}
		if l.Root != nil {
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
		return place{Position: s.position(nil)}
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
