package terraform

import (
	"slices"
	"strings"

	"davit.dev/davit/internal/gen"
)

// Description is what an editor shows for the data source.
func (s *DataSource) Description() string { return paragraphs(gen.KindDoc(s.Kind)) }

// Description is what an editor shows for the attribute.
func (a *Attribute) Description() string {
	doc := []string{"Fields that the schema allows but does not name, spelt as in YAML."}
	if !a.Spread {
		doc = gen.FieldDoc(*a.Declared)
		if values := a.Declared.Type.Enum; len(values) > 0 {
			doc = append(doc, "One of `"+gen.JSON(values)+"`.")
		}
		if strings.ReplaceAll(a.Name, "_", "") != strings.ToLower(a.Field) || strings.Contains(a.Field, "_") {
			doc = append(doc, "The field `"+a.Field+"`.")
		}
	}
	leaf := a.Type
	for leaf.Elem != nil {
		leaf = leaf.Elem
	}
	switch leaf.Form {
	case Quantity:
		doc = append(doc, "Written as a string; `\"number(2)\"` gives a number.")
	case IntOrString:
		doc = append(doc, "Digits are written as a number; `jsonencode(\"80\")` keeps them a string.")
	case Dynamic:
		doc = append(doc, "Free-form: write the value itself, or `jsonencode(VALUE)`. A string is read as JSON text.")
	case JSONText:
		doc = append(doc, "Free-form: write `jsonencode(VALUE)`.")
	}
	return paragraphs(doc)
}

func paragraphs(doc []string) string {
	return strings.Join(slices.DeleteFunc(doc, func(paragraph string) bool { return paragraph == "" }), "\n\n")
}
