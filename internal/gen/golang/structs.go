package golang

import (
	"go/doc/comment"
	"reflect"
	"slices"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/schema"
)

// member is a field of a Go struct.
type member struct {
	name  string
	field schema.Field
	goType
}

func (f *file) kind(kind *schema.Kind) {
	f.imports[metaPath], f.imports[runtimePath] = "metav1", ""
	name, list := f.objects[kind], f.lists[kind]
	f.structure(name, gen.KindDoc(kind), kind.Root, true)

	f.helpers["copySlice"], f.helpers["copyOf"] = true, true
	f.printf("\n// %s is a list of %s.\ntype %[1]s struct {\n\tmetav1.TypeMeta `json:\",inline\"`\n\n", list, name)
	f.printf("\tmetav1.ListMeta `json:\"metadata,omitzero\"`\n\n\tItems []%s `json:\"items\"`\n}\n", name)
	f.deepCopy(list, []string{"in.ListMeta.DeepCopyInto(&out.ListMeta)", "out.Items = copySlice(in.Items, copyOf)"})
	for _, name := range []string{name, list} {
		f.printf("\n// DeepCopyObject implements runtime.Object.\nfunc (in *%s) DeepCopyObject() runtime.Object {\n", name)
		f.printf("\tif in == nil {\n\t\treturn nil\n\t}\n\treturn in.DeepCopy()\n}\n")
	}
}

func (f *file) declare(named *gen.Named) {
	f.structure(named.Name, named.Doc(), named.Type, false)
}

func (f *file) structure(name string, doc []string, t *schema.Type, root bool) {
	f.WriteString("\n" + typeComment(doc) + "type " + name + " struct {\n")
	var copies, wireNames []string
	separator := ""
	if root {
		f.WriteString("\tmetav1.TypeMeta `json:\",inline\"`\n\n\tmetav1.ObjectMeta `json:\"metadata,omitzero\"`\n")
		copies, separator = []string{"in.ObjectMeta.DeepCopyInto(&out.ObjectMeta)"}, "\n"
		wireNames = []string{"apiVersion", "kind", "metadata"}
	}
	for _, m := range f.members(t, root) {
		f.WriteString(separator)
		gen.Comment(&f.Builder, "\t//", commentLines(fieldDoc(m.field)))
		f.WriteString("\t" + m.name + " " + m.text + " `json:\"" + m.field.Name + m.tagOptions() + "\"`\n")
		if m.copy != nil {
			copies = append(copies, "out."+m.name+" = "+m.copy("in."+m.name))
		}
		wireNames, separator = append(wireNames, m.field.Name), "\n"
	}
	extra := needsExtra(t)
	if extra {
		f.imports["encoding/json"], f.helpers["extra"], f.helpers["copyMap"] = "", true, true
		f.imports["slices"] = ""
		f.WriteString(separator + "\t// Extra holds what no other field can: explicit nulls, and keys that have no field here.\n")
		f.WriteString("\tExtra map[string]json.RawMessage `json:\"-\"`\n")
		copies = append(copies, "out.Extra = copyMap(in.Extra, slices.Clone)")
	}
	f.WriteString("}\n")
	f.deepCopy(name, copies)
	if extra {
		f.extraMethods(name, wireNames)
	}
}

// needsExtra reports whether tagged fields alone would lose something.
func needsExtra(t *schema.Type) bool {
	return t.TakesUnknown() || slices.ContainsFunc(t.Fields, func(field schema.Field) bool {
		return !taggable(field.Name) || t.ID == "" && field.Type.Nullable && !field.Needed() && !field.Type.FreeForm()
	})
}

// taggable follows encoding/json's rule for the names in tags.
func taggable(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r) && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

func (f *file) members(t *schema.Type, root bool) []member {
	var members []member
	for _, field := range t.Fields {
		if taggable(field.Name) && (!root || !slices.Contains([]string{"apiVersion", "kind", "metadata"}, field.Name)) {
			optional := !field.Needed() || field.Type.Nullable
			members = append(members, member{field: field, goType: f.typeOf(field.Type, optional)})
		}
	}
	used, numbering := map[string]bool{}, gen.Numbering{}
	taken := func(name string) bool { return used[name] || reservedMember(name, root) }
	// Names in camel case choose first, so that adding "max-age" does not rename maxAge.
	for _, camelCase := range []bool{true, false} {
		for i, m := range members {
			if isCamelCase(m.field.Name) == camelCase {
				members[i].name = numbering.Next(gen.Pascal(m.field.Name), taken)
				used[members[i].name] = true
			}
		}
	}
	return members
}

func isCamelCase(name string) bool {
	return gen.IsIdentifier(name) && unicode.IsLower(rune(name[0])) && !strings.Contains(name, "_")
}

func reservedMember(name string, root bool) bool {
	switch name {
	case "Extra", "DeepCopy", "DeepCopyInto", "DeepCopyObject", "MarshalJSON", "UnmarshalJSON":
		return true
	case "TypeMeta", "ObjectMeta", "GetObjectKind":
		return root
	}
	if !root {
		return false
	}
	_, hides := reflect.TypeFor[metav1.Object]().MethodByName(name)
	return hides
}

func (m member) tagOptions() string {
	switch {
	case m.field.Needed() && m.field.Name == "-":
		return ","
	case m.field.Needed():
		return ""
	case strings.HasPrefix(m.text, "*"):
		return ",omitempty"
	}
	// omitempty would drop an empty list or map.
	return ",omitzero"
}

func fieldDoc(field schema.Field) []string {
	doc := gen.FieldDoc(field)
	for t, subject := field.Type, "It "; t != nil; t, subject = t.Elem, "Each member " {
		if demands := gen.Demands(t); len(demands) > 0 {
			doc = append(doc, subject+strings.Join(demands, "; ")+".")
		}
	}
	return doc
}

// commentLines keeps tools from reading a description as a build constraint or a marker.
func commentLines(paragraphs []string) []string {
	lines := gen.Wrap(paragraphs)
	for i, line := range lines {
		if text := strings.TrimLeft(line, " "); strings.HasPrefix(text, "+") {
			lines[i] = `\` + text
		}
	}
	return lines
}

// typeComment is in the form that gofmt gives to the comments of declarations.
func typeComment(paragraphs []string) string {
	lines := commentLines(paragraphs)
	for i, line := range lines {
		lines[i] = strings.TrimLeft(line, " ") // gofmt does not settle on one form for indented text.
	}
	text := strings.Join(lines, "\n")
	if text == "" {
		return ""
	}
	var out strings.Builder
	formatted := new(comment.Printer).Comment(new(comment.Parser).Parse(text))
	for line := range strings.Lines(string(formatted)) {
		out.WriteString("//")
		if line[0] != '\t' && line[0] != '\n' {
			out.WriteByte(' ')
		}
		out.WriteString(line)
	}
	return out.String()
}

func (f *file) deepCopy(name string, statements []string) {
	f.printf("\n// DeepCopyInto makes out a copy that shares no memory with in.\nfunc (in *%s) DeepCopyInto(out *%[1]s) {\n\t*out = *in\n", name)
	for _, statement := range statements {
		f.WriteString("\t" + statement + "\n")
	}
	f.printf("}\n\n// DeepCopy returns a copy that shares no memory with in.\nfunc (in *%s) DeepCopy() *%[1]s {\n", name)
	f.printf("\tif in == nil {\n\t\treturn nil\n\t}\n\tout := new(%s)\n\tin.DeepCopyInto(out)\n\treturn out\n}\n", name)
}

func (f *file) extraMethods(name string, wireNames []string) {
	f.printf("\n// MarshalJSON writes the fields and Extra as one object.\nfunc (in %s) MarshalJSON() ([]byte, error) {\n", name)
	f.printf("\ttype plain %s\n\treturn marshalWithExtra(plain(in), in.Extra)\n}\n", name)
	f.printf("\n// UnmarshalJSON keeps in Extra what the fields cannot hold.\nfunc (in *%s) UnmarshalJSON(data []byte) error {\n", name)
	f.printf("\ttype plain %s\n\treturn unmarshalWithExtra(data, (*plain)(in), &in.Extra", name)
	for _, wireName := range wireNames {
		f.printf(", %q", wireName)
	}
	f.WriteString(")\n}\n")
}
