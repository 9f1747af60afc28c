package terraform

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"davit.dev/davit/internal/diag"
	"davit.dev/davit/internal/gen"
	"davit.dev/davit/internal/manifest"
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
func Generate(ctx context.Context, objects []*manifest.Object, catalog *Catalog, allowUnknownKinds bool) ([]gen.File, []diag.Finding, error) {
	labels := make([]string, len(objects))
	for i, object := range objects {
		labels[i] = labelOf(object)
	}
	blocks := make([]*block, len(objects))
	for i, label := range distinct(labels) {
		blocks[i] = &block{object: objects[i], label: label}
	}
	files, err := gen.Each(ctx, blocks, func(b *block) gen.File { return b.file(catalog, allowUnknownKinds) })
	if err != nil {
		return nil, nil, err
	}
	files = append(files, gen.File{Path: "versions.tf", Data: []byte(versionsFile)}, outputsFile(blocks))
	var findings []diag.Finding
	copied := map[*manifest.Object]bool{nil: true}
	for _, b := range blocks {
		findings = append(findings, b.findings...)
		if b.entry != nil && !copied[b.entry.CRD] {
			copied[b.entry.CRD] = true
			file, err := definitionFile(b.entry)
			if err != nil {
				return nil, nil, err
			}
			files = append(files, file)
		}
	}
	for i := range files {
		// People go on to edit them, so a later run must not replace them.
		files[i].IfChanged = gen.Refuse
	}
	return files, diag.Sort(findings), nil
}

func outputsFile(blocks []*block) gen.File {
	var text bytes.Buffer
	fmt.Fprintf(&text, "output %q {\n", YAML)
	if slices.ContainsFunc(blocks, func(b *block) bool { return b.sensitive }) {
		text.WriteString("  sensitive = true\n")
	}
	text.WriteString(`  value = join("---\n", [` + "\n")
	for _, b := range blocks {
		fmt.Fprintf(&text, "    data.%s.%s.%s,\n", b.source, b.label, YAML)
	}
	text.WriteString("  ])\n}\n")
	return gen.File{Path: "outputs.tf", Data: text.Bytes()}
}

// definitionFile copies a CRD to where the provider will find it.
func definitionFile(entry *Entry) (gen.File, error) {
	var text bytes.Buffer
	err := manifest.WriteYAML(&text, []*manifest.Object{entry.CRD})
	// Two files may each define another version of one kind.
	name := strings.ToLower(entry.Kind.Name) + "_" + entry.Kind.Version + "." + entry.Kind.Group + ".yaml"
	return gen.File{Path: path.Join(CRDDirectory, name), Data: text.Bytes()}, err
}
