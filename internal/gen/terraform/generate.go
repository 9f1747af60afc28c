package terraform

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"runtime"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"k8s.io/client-go/util/workqueue"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/secret"
)

const versionsFile = `terraform {
  required_providers {
    k8s = {
      source = "` + Address + `"
    }
  }
}
`

// Generate writes a module with a data source for each object, the CRDs that
// those need, and the output "yaml". An object that its typed data source
// cannot carry exactly goes to the dynamic one, with a warning that says why.
func Generate(objects []*manifest.Object, catalog *Catalog, allowUnknownKinds bool) ([]gen.File, []diag.Finding) {
	g := generator{catalog: catalog, allowUnknownKinds: allowUnknownKinds, definitions: map[*manifest.Object]bool{}}
	g.add(gen.File{Path: "versions.tf", Data: []byte(versionsFile)})
	labels := make([]string, len(objects))
	for i, object := range objects {
		labels[i] = labelOf(object)
	}
	var output strings.Builder
	for i, label := range distinct(labels) {
		fmt.Fprintf(&output, "data.%s.%s.%s,\n", g.object(objects[i], label), label, YAML)
	}
	sensitive := ""
	if g.sensitive {
		sensitive = "sensitive = true\n"
	}
	text := fmt.Sprintf("output %q {\n%svalue = join(\"---\\n\", [\n%s])\n}\n", YAML, sensitive, &output)
	g.add(gen.File{Path: "outputs.tf", Data: []byte(text)})
	format(g.files)
	return g.files, diag.Sort(g.findings)
}

// format lays out the files of HCL, which takes longer than writing them.
func format(files []gen.File) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(files), func(i int) {
		if path.Ext(files[i].Path) == ".tf" {
			files[i].Data = hclwrite.Format(files[i].Data)
		}
	})
}

type generator struct {
	catalog           *Catalog
	allowUnknownKinds bool

	files       []gen.File
	findings    []diag.Finding
	definitions map[*manifest.Object]bool
	sensitive   bool
}

// add adds a file that people go on to edit, so that a later run must not replace it.
func (g *generator) add(file gen.File) {
	file.IfChanged = gen.Refuse
	g.files = append(g.files, file)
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

// object adds an object's file, and returns the name of the data source that it uses.
func (g *generator) object(object *manifest.Object, label string) string {
	if object.Encrypted {
		g.report(object, diag.Error, "", "encrypted", "HCL would hold this object's secret values in the clear",
			"leave the file out, or decrypt it with sops first")
		return ""
	}
	name, misfit, unknownKind := DynamicName, "", false
	var body *encoder
	if entry := g.catalog.Find(object); entry == nil {
		body, unknownKind = dynamicBody(object), true
		severity, fix := diag.Error, "give its CRD with --crds, or use --allow-unknown-kinds"
		if g.allowUnknownKinds {
			severity, fix = diag.Warning, ""
		}
		g.report(object, severity, "kind", "unknown-kind", "there is no data source for "+object.APIVersion()+" "+object.Kind(), fix)
	} else {
		g.keepDefinition(entry)
		source := entry.DataSource()
		if body = typedBody(source, object); body.misfit == "" {
			name, g.sensitive = source.Name, g.sensitive || source.Sensitive
		} else {
			misfit, body = body.misfit, dynamicBody(object)
			g.report(object, diag.Warning, "", "untyped", "written for "+DynamicName+", since "+misfit, "")
		}
	}
	holdsSecrets := len(secret.Paths(object.Content)) > 0
	g.sensitive = g.sensitive || holdsSecrets || name == DynamicName

	var text bytes.Buffer
	if misfit != "" {
		fmt.Fprintf(&text, "# Not typed: %s.\n", misfit)
	}
	fmt.Fprintf(&text, "data %q %q {\n", name, label)
	if unknownKind {
		text.WriteString(AllowUnknownKind + " = true\n")
	}
	text.WriteString(body.out.String() + "}\n")
	g.add(gen.File{Path: label + ".tf", Data: text.Bytes(), Secret: holdsSecrets})
	return name
}

func (g *generator) report(object *manifest.Object, severity diag.Severity, field, rule, message, fix string) {
	finding := object.Finding(severity, field, rule, message)
	finding.Fix = fix
	g.findings = append(g.findings, finding)
}

// keepDefinition copies a CRD to where the provider will find it.
func (g *generator) keepDefinition(entry *Entry) {
	if entry.Conflict != nil {
		g.findings = append(g.findings, *entry.Conflict)
	}
	if entry.CRD == nil || g.definitions[entry.CRD] {
		return
	}
	g.definitions[entry.CRD] = true
	var text bytes.Buffer
	if err := manifest.WriteYAML(&text, []*manifest.Object{entry.CRD}); err != nil {
		g.report(entry.CRD, diag.Error, "", "crd-schema", err.Error(), "")
	}
	// Two files may each define another version of one kind.
	name := strings.ToLower(entry.Kind.Name) + "_" + entry.Kind.Version + "." + entry.Kind.Group + ".yaml"
	g.add(gen.File{Path: path.Join(CRDDirectory, name), Data: text.Bytes()})
}

func typedBody(source *DataSource, object *manifest.Object) *encoder {
	fields := maps.Clone(object.Content)
	delete(fields, "apiVersion")
	delete(fields, "kind")
	e := &encoder{depth: 1}
	for _, m := range e.attributes(source.Type, fields) {
		e.line(m)
	}
	return e
}

func dynamicBody(object *manifest.Object) *encoder {
	e := &encoder{depth: 1}
	if e.line(member{key: Manifest, content: object.Content}); e.misfit != "" {
		// Only escapes in JSON text get past Terraform's normalising.
		e = &encoder{depth: 1}
		e.line(member{key: Manifest, content: exactJSON(object.Content)})
	}
	return e
}
