package terraform

import (
	"fmt"
	"maps"
	"strings"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/secret"
)

// block is the data block of one object.
type block struct {
	object *manifest.Object
	label  string

	// The method file sets these. The entry of an unknown kind is nil.
	entry     *Entry
	source    string
	sensitive bool
	findings  []diag.Finding
}

// labelOf names an object's block and file. It has an underscore, which the module's other files lack.
func labelOf(object *manifest.Object) string {
	const longest = 100
	label := attributeName(object.Kind(), false) + "_" + snakeCase(object.Name())
	label = label[:min(len(label), longest)]
	if strings.HasSuffix(label, "_override") {
		// Terraform would take the file for changes to other files' blocks.
		label += "_"
	}
	return label
}

func (b *block) file(catalog *Catalog, allowUnknownKinds bool) gen.File {
	if b.object.Encrypted {
		b.report(diag.Error, "", "encrypted", "HCL would hold this object's secret values in the clear",
			"leave the file out, or decrypt it with sops first")
		return gen.File{}
	}
	b.entry, b.source, b.sensitive = catalog.Find(b.object), DynamicName, true
	holdsSecrets := len(secret.Paths(b.object.Content)) > 0
	var comment string
	var body *encoder
	if b.entry == nil {
		severity, fix := diag.Error, "give its CRD with --crds, or use --allow-unknown-kinds"
		if allowUnknownKinds {
			severity, fix = diag.Warning, ""
		}
		b.report(severity, "kind", "unknown-kind", "there is no data source for "+b.object.APIVersion()+" "+b.object.Kind(), fix)
		body = dynamicBody(b.object, member{key: AllowUnknownKind, content: true})
	} else {
		if b.entry.Conflict != nil {
			b.findings = append(b.findings, *b.entry.Conflict)
		}
		source := b.entry.DataSource()
		if body = typedBody(source, b.object); body.misfit == "" {
			b.source, b.sensitive = source.Name, source.Sensitive || holdsSecrets
		} else {
			b.report(diag.Warning, "", "untyped", "written for "+DynamicName+", since "+body.misfit, "")
			comment, body = "# Not typed: "+body.misfit+".\n", dynamicBody(b.object)
		}
	}
	text := fmt.Appendf(nil, "%sdata %q %q {\n%s}\n", comment, b.source, b.label, body.out.String())
	return gen.File{Path: b.label + ".tf", Data: text, Secret: holdsSecrets}
}

func (b *block) report(severity diag.Severity, field, rule, message, fix string) {
	finding := b.object.Finding(severity, field, rule, message)
	finding.Fix = fix
	b.findings = append(b.findings, finding)
}

func typedBody(source *DataSource, object *manifest.Object) *encoder {
	fields := maps.Clone(object.Content)
	delete(fields, "apiVersion")
	delete(fields, "kind")
	e := &encoder{depth: 1}
	e.lines(e.attributes(source.Type, fields)...)
	return e
}

func dynamicBody(object *manifest.Object, settings ...member) *encoder {
	e := &encoder{depth: 1}
	if e.lines(append(settings, member{key: Manifest, content: object.Content})...); e.misfit != "" {
		// Only escapes in JSON text get past Terraform's normalising.
		e = &encoder{depth: 1}
		e.lines(append(settings, member{key: Manifest, content: exactJSON(object.Content)})...)
	}
	return e
}
