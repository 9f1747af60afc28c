package nickel

import (
	"maps"
	"slices"
	"strings"

	"davit.dev/davit/internal/gen"
)

// helper is a definition in Nickel; needs lists the other helpers that its source uses.
type helper struct{ name, needs, source string }

// helpers keep each file free of imports. Each may use those before it. No
// message of theirs quotes a value, which may be a secret.
var helpers = [...]helper{
	{"std", "", "std"},
	{"untag", "", "fun value => if std.is_enum value then std.to_string value else value"},
	{"has", "", `fun name record => std.record.has_field name record && record."%{name}" != null`},
	{"exactly_one", "", "fun tests => std.array.length (std.array.filter std.function.id tests) == 1"},
	// Nickel counts graphemes. Those of one code point become an x, and each of the others is measured by trial.
	{"code_points", "", `fun text =>
  let marked = std.string.replace_regex "(?s)." "x" text in
  let rec measure = fun n grapheme =>
    if grapheme == "x" || std.string.is_match "(?s)\\A.{%{n}}\\z" grapheme then n else measure (n + 1) grapheme
  in
  if std.string.is_match "\\Ax*\\z" marked then std.string.length marked
  else std.array.fold_left (fun sum grapheme => sum + measure 1 grapheme) 0 (std.string.characters marked)`},
	// Nickel drops a match that ends inside a grapheme, such as CRLF or a letter with
	// a combining mark. The whole text is never inside one.
	{"contains", "", `fun regex text =>
  std.string.is_match regex text || std.string.is_match "\\A(?s:.*)(?:%{regex})(?s:.*)\\z" text`},
	{"distinct", "", `fun items =>
  std.record.length (std.array.group (std.serialize 'Json) items) == std.array.length items`},
	{"has_format", "", `fun format => std.string.is_match formats."%{format}"`},
	{"All", "", "std.contract.Sequence"},
	{"TagOrString", "", "std.enum.TagOrString"},
	{"Nullable", "", `fun Contract =>
  std.contract.custom (fun label value => if value == null then 'Ok value else std.contract.check Contract label value)`},
	{"Check", "", `fun message holds =>
  std.contract.from_validator (fun value => if holds value then 'Ok else 'Error { include message })`},
	{"OneOf", "Check untag", `fun values =>
  Check "must be one of %{std.serialize 'Json values |> std.string.replace_regex "\\n *" ""}" (fun value =>
    std.array.elem (untag value) values)`},
	{"Int32", "Check", `Check "must be a 32-bit integer" (fun n =>
  std.is_number n && n % 1 == 0 && n >= -2147483648 && n <= 2147483647)`},
	{"Int64", "Check", `Check "must be an integer" (fun n =>
  std.is_number n && n % 1 == 0 && n >= -9223372036854775808 && n <= 9223372036854775807)`},
	{"IntOrString", "Check", `Check "must be an integer or a string" (fun value =>
  std.is_string value || std.is_number value && value % 1 == 0)`},
	{"Quantity", "Check", `Check "must be a number or a string" (fun value => std.is_string value || std.is_number value)`},
	{"Minimum", "Check", `fun limit => Check "must be at least %{limit}" (fun n => n >= limit)`},
	{"Maximum", "Check", `fun limit => Check "must be at most %{limit}" (fun n => n <= limit)`},
	{"MinLength", "Check code_points", `fun limit => Check "must have at least %{limit} character(s)" (fun text => code_points text >= limit)`},
	{"MaxLength", "Check code_points", `fun limit => Check "must have at most %{limit} character(s)" (fun text => code_points text <= limit)`},
	{"MinItems", "Check", `fun limit => Check "must have at least %{limit} item(s)" (fun items => std.array.length items >= limit)`},
	{"MaxItems", "Check", `fun limit => Check "must have at most %{limit} item(s)" (fun items => std.array.length items <= limit)`},
	{"Pattern", "Check contains", `fun regex => Check "must match %{regex}" (contains regex)`},
	{"Format", "Check has_format", `fun format => Check "must have the format %{format}" (has_format format)`},
	{"Distinct", "Check distinct", `Check "must not repeat an item" distinct`},
	{"DistinctBy", "Check distinct has", `fun defaults =>
  let key = fun item => std.record.map (fun name fallback => if has name item then item."%{name}" else fallback) defaults in
  Check "must not have two items with the same %{std.string.join " and " (std.record.fields defaults)}" (fun items =>
    distinct (std.array.map key items))`},
}

func isHelper(name string) bool {
	return slices.ContainsFunc(helpers[:], func(h helper) bool { return h.name == name })
}

// helper brings a helper into the file, and returns a name for it that no field hides.
func (p *printer) helper(name string) string {
	if p.helpers[name] == "" {
		p.helpers[name] = gen.Numbered(name, func(name string) bool { return p.fields[name] })
	}
	return p.helpers[name]
}

func (p *printer) prelude() string {
	for _, h := range slices.Backward(helpers[:]) {
		if p.helpers[h.name] != "" {
			for need := range strings.FieldsSeq(h.needs) {
				p.helper(need)
			}
		}
	}
	var out strings.Builder
	if len(p.formats) > 0 {
		out.WriteString("let formats = {\n")
		for _, format := range slices.Sorted(maps.Keys(p.formats)) {
			out.WriteString("  " + quote(format) + " = " + regex(gen.FormatPattern(format)) + ",\n")
		}
		out.WriteString("} in\n")
	}
	for _, h := range helpers {
		local := p.helpers[h.name]
		if local != "" && h.name != h.source {
			out.WriteString("let " + h.name + " = " + h.source + " in\n")
		}
		if local != "" && local != h.name {
			out.WriteString("let " + local + " = " + h.name + " in\n")
		}
	}
	return out.String()
}
