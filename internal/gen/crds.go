package gen

import (
	"bytes"
	"context"

	"davit.dev/davit/internal/manifest"
	"davit.dev/davit/internal/schema/xproto"
)

// CRDFiles prints the CRDs of xproto models as YAML.
func CRDFiles(ctx context.Context, crds []xproto.CRD) ([]File, error) {
	return Each(ctx, crds, func(crd xproto.CRD) File {
		text := bytes.NewBufferString("# " + Marker + "\n")
		_ = manifest.WriteYAML(text, []*manifest.Object{manifest.New(crd.Content, crd.Position)}) // JSON-like content always encodes.
		return File{Path: crd.Name + ".yaml", Data: text.Bytes()}
	})
}
