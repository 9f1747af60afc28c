package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
)

// parser keeps the first fault, so that reading the settings is a straight line.
type parser struct {
	file string
	err  error
}

func (p *parser) fail(node *yaml.Node, format string, args ...any) {
	if p.err == nil {
		p.err = diag.Finding{
			Severity: diag.Error, Rule: "settings", Message: fmt.Sprintf(format, args...),
			Position: diag.Position{File: p.file, Line: node.Line, Column: node.Column},
		}
	}
}

func parse(dir string, data []byte, above *File) (*File, error) {
	f := &File{
		Path: shorten(filepath.Join(dir, Name)), dir: dir, above: above, tree: above.tree,
		CRDs: above.CRDs, Rules: above.Rules, KubeVersion: above.KubeVersion, silence: above.silence,
	}
	p := &parser{file: f.Path}
	seen := false
	for doc := range document.Split(document.Text(data)) {
		if _, problems := doc.Value(); problems != nil {
			first := problems[0]
			p.fail(&yaml.Node{Line: first.Line, Column: first.Column}, "%s", strings.TrimSuffix(first.Message+"; "+first.Fix, "; "))
		} else if tree, value := doc.Tree(); value != nil {
			if seen {
				p.fail(tree.Root, "the settings must be one document; remove the --- above")
			}
			seen = true
			p.entries(tree.Root, func(key, value *yaml.Node) { p.setting(f, key, value) })
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return f, nil
}

func (p *parser) setting(f *File, key, value *yaml.Node) {
	switch key.Value {
	case "version":
		if value.Value != "1" {
			p.fail(value, "this davit reads version 1 of %s, not %q", Name, value.Value)
		}
	case "crds":
		f.CRDs = slices.Concat(f.CRDs, p.paths(f.dir, value))
	case "rules":
		f.Rules = slices.Concat(f.Rules, p.paths(f.dir, value))
	case "kubeVersion":
		// The text is taken, since as a number 1.40 would be 1.4.
		f.KubeVersion = value.Value
		if value.Kind != yaml.ScalarNode || value.Value == "" {
			p.fail(key, "kubeVersion must be one version, such as 1.34")
		}
	case "exclude":
		f.exclude = p.strings(value)
		for _, pattern := range f.exclude {
			p.pattern(value, pattern)
		}
	case "silence":
		f.silence = slices.Concat(f.silence, p.strings(value))
	case "contexts":
		f.contexts = map[string][]string{}
		p.entries(value, func(path, contexts *yaml.Node) {
			p.pattern(path, path.Value)
			f.contexts[path.Value] = p.strings(contexts)
		})
	default:
		p.fail(key, "unknown setting %q; the settings are crds, kubeVersion, exclude, silence, rules, contexts and version", key.Value)
	}
}

func (p *parser) entries(node *yaml.Node, visit func(key, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		if node.Tag != "!!null" {
			p.fail(node, "expected lines of `name: value`")
		}
		return
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		visit(key, cmp.Or(value.Alias, value))
	}
}

// strings reads a list of strings, or a single one.
func (p *parser) strings(node *yaml.Node) []string {
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
		return []string{node.Value}
	}
	var list []string
	if node.Decode(&list) != nil {
		p.fail(node, "expected a string or a list of strings")
	}
	return list
}

func (p *parser) paths(dir string, node *yaml.Node) []string {
	paths := p.strings(node)
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			paths[i] = shorten(filepath.Join(dir, path))
		}
	}
	return paths
}

func (p *parser) pattern(node *yaml.Node, pattern string) {
	if _, err := filepath.Match(pattern, ""); err != nil || pattern == "" || pattern[0] == '!' {
		p.fail(node, "%q is not a path or a pattern of *, ** and ?", pattern)
	}
}
