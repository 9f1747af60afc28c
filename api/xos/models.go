// Package xos holds the models of the group xos.davit.dev. Its CRDs in
// api/crds and its Go types in v1 are generated from them.
package xos

import "embed"

// Models has the xproto files.
//
//go:embed *.xproto
var Models embed.FS
