package pkl

import (
	"maps"
	"slices"

	"davit.dev/davit/internal/gen"
)

// call brings a helper into the module, and applies it.
func (p *printer) call(helper, argument string) string {
	p.helpers[helper] = true
	return helper + "(" + argument + ")"
}

var helpers = [...]struct{ name, source string }{
	{"explicitNull", `/// Renders as null, for a field where that differs from leaving it out.
const hidden explicitNull: RenderDirective = new { text = " null" }`},
	{"exactlyOne", `local const function exactlyOne(tests: List<Boolean>): Boolean = tests.count((it) -> it) == 1`},
	{"fieldsOf", `local const function fieldsOf(object: Typed|Dynamic|Mapping): Map =
  object.toMap().filter((_, it) -> it != null)`},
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
