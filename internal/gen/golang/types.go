package golang

import (
	"strings"

	"davit.dev/davit/internal/schema"
)

// goType is the spelling of a type, and how to copy it.
type goType struct {
	text string
	// copy gives an expression for a deep copy of v; it is nil where assignment is enough.
	copy func(v string) string
	// function is a function value that does the same.
	function string
}

func structType(name string) goType {
	return goType{text: name, copy: func(v string) string { return "*" + v + ".DeepCopy()" }, function: "copyOf"}
}

func copiedBy(text, function string) goType {
	return goType{text: text, copy: func(v string) string { return function + "(" + v + ")" }, function: function}
}

// typeOf chooses types that give back exactly what they read. With optional, nil means absent or null.
func (f *file) typeOf(t *schema.Type, optional bool) goType {
	switch {
	case t.FreeForm() || t.Shape == schema.Quantity:
		f.imports["encoding/json"], f.imports["slices"] = "", ""
		return copiedBy("json.RawMessage", "slices.Clone")
	case t.Shape == schema.Array:
		return f.collection(t, "[]", "slices", "copySlice")
	case t.Shape == schema.Map:
		return f.collection(t, "map[string]", "maps", "copyMap")
	case t.Shape == schema.Object:
		name := f.structName(t)
		if optional {
			return goType{text: "*" + name, copy: func(v string) string { return v + ".DeepCopy()" }, function: "(*" + name + ").DeepCopy"}
		}
		return structType(name)
	case optional:
		f.helpers["copyPointer"] = true
		return copiedBy("*"+f.scalar(t), "copyPointer")
	}
	return goType{text: f.scalar(t)}
}

func (f *file) collection(t *schema.Type, prefix, library, helper string) goType {
	elem := f.typeOf(t.Elem, t.Elem.TakesNull())
	text := prefix + elem.text
	if elem.copy == nil {
		f.imports[library] = ""
		return copiedBy(text, library+".Clone")
	}
	f.helpers[helper] = true
	if elem.function == "copyOf" {
		f.helpers["copyOf"] = true
	}
	if t.Elem.Elem != nil && strings.HasPrefix(elem.function, "copy") {
		f.helpers["copyWith"] = true
	}
	return goType{
		text:     text,
		copy:     func(v string) string { return helper + "(" + v + ", " + elem.function + ")" },
		function: "copyWith[" + text + ", " + elem.text + "](" + helper + ", " + elem.function + ")",
	}
}

func (f *file) structName(t *schema.Type) string {
	named := f.names.Of(t)
	if !named.Imported {
		return named.Name
	}
	path, alias := importOf(named.Kubernetes)
	f.imports[path] = alias
	return alias + "." + named.Kubernetes.ShortID()
}

func (f *file) scalar(t *schema.Type) string {
	switch t.Shape {
	case schema.Boolean:
		return "bool"
	case schema.Number:
		return "float64"
	case schema.IntOrString:
		f.helpers["IntOrString"] = true
		return "IntOrString"
	case schema.Integer:
		if t.Format == "int32" {
			return "int32"
		}
		return "int64"
	}
	return "string"
}
