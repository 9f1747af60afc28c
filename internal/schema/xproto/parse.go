package xproto

import (
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/document"
)

type parser struct {
	scanner
	token token // the next one, not yet consumed
	file  *file
}

func parse(name string, data []byte) (parsed *file, findings []diag.Finding) {
	defer onSyntaxError(func(fault diag.Finding) { parsed, findings = nil, []diag.Finding{fault} })
	p := &parser{
		scanner: scanner{document.Text(slices.Clone(data)), diag.Position{File: name, Line: 1, Column: 1}},
		file:    &file{options: options{}, enums: map[string][]any{}},
	}
	if len(data) > MaxFileBytes {
		fail(p.at, "an xproto file may hold at most %d MiB", MaxFileBytes>>20)
	}
	// A model that is passed around as text often opens with its own path.
	first, _, _ := strings.Cut(p.rest, "\n")
	if words := strings.Fields(first); len(words) == 1 && strings.HasSuffix(words[0], ".xproto") && !strings.HasPrefix(words[0], "/*") {
		p.take(len(first))
	}
	for p.advance(); p.token.kind != endOfFile; {
		p.declaration()
	}
	return p.file, p.file.dropped
}

func (p *parser) advance() token {
	consumed := p.token
	p.token = p.next()
	return consumed
}

func (p *parser) sees(text string) bool { return p.token.kind != quoted && p.token.text == text }

func (p *parser) accept(text string) bool {
	if !p.sees(text) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		fail(p.token.at, "expected %q, found %s", text, p.token)
	}
}

func (p *parser) expectKind(kind tokenKind, what string) token {
	if p.token.kind != kind {
		fail(p.token.at, "expected %s, found %s", what, p.token)
	}
	return p.advance()
}

func (p *parser) drop(at diag.Position, rule, what string) {
	p.file.dropped = append(p.file.dropped, diag.Finding{Severity: diag.Warning, Position: at, Rule: rule, Message: what + " is not carried over"})
}

func (p *parser) declaration() {
	switch {
	case p.accept(";"):
	case p.accept("option"):
		p.option(p.file.options)
		p.expect(";")
	case p.accept("message"):
		p.message(0)
	case p.accept("enum"):
		p.enum()
	case p.sees("policy"), p.sees("map"), p.sees("reduce"):
		keyword := p.advance()
		name := p.expectKind(word, "a name")
		if !p.sees("<") {
			p.expect("<")
		}
		p.skipPolicyBody(p.token.at)
		p.advance()
		p.drop(name.at, "xproto-policy", keyword.text+" "+name.text)
	case p.accept("package"), p.accept("import"), p.accept("syntax"):
		p.skipStatement()
	default:
		fail(p.token.at, "expected message, option, enum or policy, found %s", p.token)
	}
}

func (p *parser) skipStatement() {
	for p.token.kind != endOfFile && !p.sees(";") && !p.sees("{") && !p.sees("}") {
		p.advance()
	}
	p.expect(";")
}

func (p *parser) option(into options) {
	parenthesised := p.accept("(")
	name := p.expectKind(word, "an option's name")
	if parenthesised {
		p.expect(")")
	}
	p.expect("=")
	at := p.token.at
	negative := p.accept("-")
	if kind := p.token.kind; kind != number && (negative || kind != word && kind != quoted) {
		fail(p.token.at, "expected a value for %s, found %s", name.text, p.token)
	}
	value := p.advance()
	if value.at = at; negative {
		value.text = "-" + value.text
	}
	for value.kind == quoted && p.token.kind == quoted {
		value.text += p.advance().text
	}
	into[name.text] = value
}

func (p *parser) optionList() options {
	list := options{}
	if p.accept("[") {
		for !p.accept("]") {
			if p.option(list); !p.accept(",") && !p.sees("]") {
				fail(p.token.at, `expected "," or "]", found %s`, p.token)
			}
		}
	}
	return list
}

func (p *parser) policyUse(of token) {
	if p.accept("::") {
		policy := p.expectKind(word, "a policy's name")
		p.drop(policy.at, "xproto-policy", "the policy "+policy.text+" of "+of.text)
	}
}

func (p *parser) message(depth int) {
	m := &message{file: p.file, name: p.expectKind(word, "a model's name"), options: options{}}
	if depth > maxDepth {
		fail(m.name.at, "messages are nested more than %d deep", maxDepth)
	}
	if depth > 0 { // it is only a field's type
		m.options["abstract"] = token{word, "True", m.name.at}
	}
	p.file.messages = append(p.file.messages, m)
	p.policyUse(m.name)
	if p.accept("(") {
		for !p.accept(")") {
			if m.bases = append(m.bases, p.expectKind(word, "a base model")); !p.sees(")") {
				p.expect(",")
			}
		}
	}
	for p.expect("{"); !p.accept("}"); {
		switch {
		case p.accept(";"):
		case p.accept("option"):
			p.option(m.options)
			p.expect(";")
		case p.accept("message"):
			p.message(depth + 1)
		case p.accept("enum"):
			p.enum()
		case p.accept("extensions"), p.accept("reserved"):
			p.skipStatement()
		case p.sees("required"), p.sees("optional"), p.sees("repeated"):
			m.fields = append(m.fields, p.field(m))
		default:
			fail(p.token.at, `expected required, optional, repeated, option or "}" in %s, found %s`, m.name.text, p.token)
		}
	}
}

func (p *parser) field(m *message) *field {
	f := &field{message: m, modifier: p.advance().text}
	f.typeName, f.name = p.expectKind(word, "a type"), p.expectKind(word, "a field's name")
	p.policyUse(f.name)
	if slices.Contains([]string{"manytoone", "manytomany", "onetoone", "onetomany"}, f.typeName.text) {
		// XOS's manual also has the two separators the other way round.
		beforeReverse := "->"
		if !p.accept(":") {
			p.expect("->")
			beforeReverse = ":"
		}
		f.target = p.expectKind(word, "the linked model").text
		if p.accept("/") {
			p.expectKind(word, "the model to link through")
		}
		if p.accept(beforeReverse) {
			f.reverse = p.expectKind(word, "the link's reverse name").text
		}
	}
	p.expect("=")
	p.expectKind(number, "a field number")
	if f.target != "" && p.accept(":") {
		p.expectKind(number, "a reverse field number")
	}
	f.options = p.optionList()
	p.expect(";")
	return f
}

func (p *parser) enum() {
	name := p.expectKind(word, "an enum's name")
	var values []any
	for p.expect("{"); !p.accept("}"); p.expect(";") {
		if p.accept("option") {
			p.option(options{})
			continue
		}
		values = append(values, p.expectKind(word, "an enum value").text)
		p.expect("=")
		p.accept("-")
		p.expectKind(number, "a number")
		p.optionList()
	}
	if len(values) == 0 {
		fail(name.at, "the enum %s has no values", name.text)
	}
	p.file.enums[name.text] = values
}
