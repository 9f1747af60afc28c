// Package xos holds the models of the group xos.davit.dev. Its CRDs in
// api/crds and its Go types in v1 are generated from them.
package xos

import "embed"

// Models has the xproto files.
//
//go:embed *.xproto
var Models embed.FS

//go:generate go run ../../cmd/davit gen crd . --out ../crds
//go:generate sh -c "go run ../../cmd/davit gen go . --out . && rm -rf v1 && mv xos.davit.dev/v1 . && rmdir xos.davit.dev"
