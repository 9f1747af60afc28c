// Package crds holds the definitions of davit's own kinds.
package crds

import "embed"

// FS has one CustomResourceDefinition a file, named PLURAL.GROUP.yaml, beside
// this source file. Select them with fs.Glob(FS, "*.yaml").
//
//go:embed *
var FS embed.FS
