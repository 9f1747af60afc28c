package pkl

import (
	"fmt"
	"strings"
	"unicode"

	"davit.dev/davit/internal/gen"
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
		pounds += pounds
	}
	return pounds + `"` + text + `"` + pounds
}

func list(members []string) string { return "List(" + strings.Join(members, ", ") + ")" }

// literal spells a value with Lists and Maps, as the helper plain gives them.
func literal(value any) string {
	entry := func(key, value string) string { return quote(key) + ", " + value }
	return gen.Notation{Quote: quote, Entry: entry, List: "List(%s)", Map: "Map(%s)"}.Literal(value)
}
