package config

import (
	"fmt"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/internal/diag"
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

func parse(dir string, data []byte) (*File, error) {
	f := &File{Path: shorten(filepath.Join(dir, Name)), dir: dir}
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	if len(root.Content) == 0 {
		return f, nil
	}
	p := &parser{file: f.Path}
	p.entries(root.Content[0], func(key, value *yaml.Node) {
		switch key.Value {
		case "version":
			if value.Value != "1" {
				p.fail(value, "this davit reads version 1 of %s, not %q", Name, value.Value)
			}
		case "crds":
			f.CRDs = p.paths(dir, value)
		case "rules":
			f.Rules = p.paths(dir, value)
		case "kubeVersion":
			// The text is taken, since as a number 1.40 would be 1.4.
			if f.KubeVersion = value.Value; value.Kind != yaml.ScalarNode {
				p.fail(value, "kubeVersion must be one version, such as 1.34")
			}
		case "exclude":
			f.Exclude = p.strings(value)
			for _, pattern := range f.Exclude {
				p.pattern(value, pattern)
			}
		case "silence":
			f.Silence = p.strings(value)
		case "contexts":
			f.Contexts = map[string][]string{}
			p.entries(value, func(path, contexts *yaml.Node) {
				p.pattern(path, path.Value)
				f.Contexts[path.Value] = p.strings(contexts)
			})
		default:
			p.fail(key, "unknown setting %q; the settings are crds, kubeVersion, exclude, silence, rules, contexts and version", key.Value)
		}
	})
	if p.err != nil {
		return nil, p.err
	}
	return f, nil
}

func (p *parser) entries(node *yaml.Node, visit func(key, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		if node.Tag != "!!null" {
			p.fail(node, "expected lines of `name: value`")
		}
		return
	}
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if first, repeated := lines[key.Value]; repeated {
			p.fail(key, "%q is set twice, on lines %d and %d", key.Value, first, key.Line)
		}
		lines[key.Value] = key.Line
		if value.Alias != nil {
			value = value.Alias
		}
		visit(key, value)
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
