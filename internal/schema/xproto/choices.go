package xproto

import "davit.dev/davit/internal/diag"

func (r *reader) addChoices(f *field, property map[string]any) {
	option := f.options["choices"]
	if !option.isSet() {
		return
	}
	choices, ok := parseChoices(option.text)
	if !ok {
		r.errorf(option.at, `choices must be pairs of value and label, as in "(('a', 'A'), ('b', 'B'))"`)
	}
	var values []any
	for _, choice := range choices {
		choice.at = option.at
		values = append(values, r.value(choice, property, "a choice"))
	}
	if values != nil {
		property["enum"] = values
	}
}

// parseChoices reads Python's ((value, label), ...) and returns the values, without None.
func parseChoices(text string) (values []token, ok bool) {
	defer onSyntaxError(func(diag.Finding) { values, ok = nil, false })
	p := &parser{scanner: scanner{rest: text}}
	p.advance()
	opening := func() string {
		if p.accept("[") {
			return "]"
		}
		p.expect("(")
		return ")"
	}
	literal := func() token {
		p.accept("u")
		if p.accept("-") {
			return token{kind: number, text: "-" + p.expectKind(number, "a number").text}
		}
		if p.token.kind == symbol || p.token.kind == endOfFile {
			fail(p.token.at, "expected a value")
		}
		return p.advance()
	}
	for end := opening(); !p.accept(end); p.accept(",") {
		endOfPair := opening()
		if value := literal(); !value.isNone() {
			values = append(values, value)
		}
		p.expect(",")
		literal()
		p.accept(",")
		p.expect(endOfPair)
	}
	return values, p.token.kind == endOfFile
}
