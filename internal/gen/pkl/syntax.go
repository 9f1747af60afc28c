package pkl

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

func isKeyword(name string) bool {
	switch name {
	case "abstract", "amends", "as", "case", "class", "const", "delete", "else", "extends", "external", "false", "fixed",
		"for", "function", "hidden", "if", "import", "in", "is", "let", "local", "module", "new", "nothing", "null", "open",
		"out", "outer", "override", "protected", "read", "record", "super", "switch", "this", "throw", "trace", "true",
		"typealias", "unknown", "vararg", "when":
		return true
	}
	return false
}

// isBaseType lists the types of pkl:base, which a class of the same name would hide.
func isBaseType(name string) bool {
	switch name {
	case "AlsoKnownAs", "Annotation", "Any", "Boolean", "Bytes", "Char", "Charset", "Class", "Collection", "Comparable",
		"DataSize", "DataSizeUnit", "Deprecated", "Duration", "DurationUnit", "Dynamic", "FileOutput", "Float", "Function",
		"Infinity", "Int", "Int8", "Int16", "Int32", "IntSeq", "JsonRenderer", "List", "Listing", "Map", "Mapping", "Mixin",
		"Module", "ModuleInfo", "ModuleOutput", "NaN", "NonNull", "Null", "Number", "Object", "Pair", "Regex", "RegexMatch",
		"RenderDirective", "Resource", "Set", "Since", "SourceCode", "String", "TypeAlias", "Typed", "UInt", "UInt8", "UInt16",
		"UInt32", "Unlisted", "Uri", "ValueRenderer", "VarArgs", "YamlRenderer":
		return true
	}
	return false
}

// spellable reports whether a wire name can be a property's name, in backticks if need be.
func spellable(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r == '`' || !unicode.IsPrint(r) })
}

func identifier(name string) string {
	if gen.IsIdentifier(name) && !isKeyword(name) {
		return name
	}
	return "`" + name + "`"
}

func quote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case !unicode.IsPrint(r):
			fmt.Fprintf(&out, `\u{%x}`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String() + `"`
}

// raw quotes a pattern so that its backslashes stay single.
func raw(text string) string {
	if !strings.Contains(text, `\`) || strings.ContainsFunc(text, func(r rune) bool { return r == '"' || !unicode.IsPrint(r) }) {
		return quote(text)
	}
	pounds := "#"
	for strings.Contains(text, `\`+pounds) {
		pounds += "#"
	}
	return pounds + `"` + text + `"` + pounds
}

// literal spells a value with Lists and Maps, as the helper plain gives them.
func literal(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		return quote(value)
	case []any:
		for _, item := range value {
			parts = append(parts, literal(item))
		}
		return "List(" + strings.Join(parts, ", ") + ")"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, quote(key), literal(value[key]))
		}
		return "Map(" + strings.Join(parts, ", ") + ")"
	}
	return gen.JSON(value)
}

// The methods below make printer a gen.Language.

func (p *printer) Is(v string, shape schema.Shape) string {
	return "(" + v + " is " + map[schema.Shape]string{
		schema.String: "String", schema.Integer: "Int", schema.Number: "Number", schema.Boolean: "Boolean",
		schema.Array: "Listing", schema.Object: "Typed|Dynamic|Mapping",
	}[shape] + ")"
}

func (p *printer) In(v string, values []any) string {
	for _, value := range values {
		switch value.(type) {
		case []any, map[string]any:
			p.helpers["fieldsOf"] = true
			return literal(values) + ".contains(" + p.call("plain", v) + ")"
		}
	}
	return literal(values) + ".contains(" + v + ")"
}

func (p *printer) Contains(v, pattern string) string {
	const word = `[0-9A-Z_a-z]`
	java := gen.Dialect{
		EndText: `\z`, BeginLine: `(?<![^\n])`, EndLine: `(?![^\n])`,
		Boundary:   `(?:(?<=` + word + `)(?!` + word + `)|(?<!` + word + `)(?=` + word + `))`,
		NoBoundary: `(?:(?<=` + word + `)(?=` + word + `)|(?<!` + word + `)(?!` + word + `))`,
	}
	return v + ".contains(Regex(" + raw(java.Translate(pattern)) + "))"
}

func (p *printer) HasFormat(v, format string) string {
	p.formats[format] = true
	return "is" + gen.Pascal(format) + "(" + v + ")"
}

func (p *printer) MultipleOf(v string, factor float64) string {
	if factor == math.Trunc(factor) {
		return v + " % " + gen.Number(factor) + " == 0"
	}
	quotient := "(" + v + " / " + gen.Number(factor) + ")"
	return "(" + quotient + " - " + quotient + ".round()).abs <= 1e-9 * " + quotient + ".abs"
}

func (p *printer) Size(v string, shape schema.Shape) string {
	if shape == schema.Object {
		v = p.call("fieldsOf", v)
	}
	return v + ".length"
}

func (p *printer) Has(v, name string, host *schema.Type) string {
	return p.Get(v, name, host) + " != null"
}

func (p *printer) Get(v, name string, host *schema.Type) string {
	if host != nil && host.Shape == schema.Object && !isOpen(host) && host.Field(name) != nil {
		return v + "." + identifier(name)
	}
	return p.call("fieldsOf", v) + ".getOrNull(" + quote(name) + ")"
}

func (p *printer) Every(v string, shape schema.Shape, member, test string) string {
	members := v + ".toList()"
	if shape == schema.Map {
		members = v + ".toMap().values"
	}
	return members + ".every((" + member + ") -> " + test + ")"
}

func (p *printer) ExactlyOne(tests []string) string {
	return p.call("exactlyOne", "List("+strings.Join(tests, ", ")+")")
}

func (p *printer) call(helper, argument string) string {
	p.helpers[helper] = true
	return helper + "(" + argument + ")"
}

var helpers = [...]struct{ name, source string }{
	{"explicitNull", `/// Renders as null, for a field where that differs from leaving it out.
const hidden explicitNull: RenderDirective = new { text = " null" }`},
	{"exactlyOne", `local const function exactlyOne(tests: List<Boolean>): Boolean = tests.count((it) -> it) == 1`},
	{"fieldsOf", `local const function fieldsOf(object: Typed|Dynamic|Mapping): Map = object.toMap().filter((_, it) -> it != null)`},
	{"plain", `local const function plain(value: Any): Any =
  if (value is Listing) value.toList().map((it) -> plain(it))
  else if (value is Object) fieldsOf(value).mapValues((_, it) -> plain(it))
  else value`},
}

func (p *printer) writeHelpers() {
	for _, format := range slices.Sorted(maps.Keys(p.formats)) {
		p.WriteString("\nlocal const function " + p.HasFormat("text: String", format) + ": Boolean =\n  ")
		p.WriteString(p.Contains("text", gen.FormatPattern(format)) + "\n")
	}
	for _, helper := range helpers {
		if p.helpers[helper.name] {
			p.WriteString("\n" + helper.source + "\n")
		}
	}
}
