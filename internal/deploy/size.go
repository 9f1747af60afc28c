package deploy

import (
	"fmt"

	"davit.dev/davit/internal/check/shape"
	"davit.dev/davit/internal/diag"
)

const (
	// maxStored is etcd's default limit. No dry run reaches etcd, and no API tells whether it was raised.
	maxStored = 1536 << 10
	// largeAnnotation vouches that the cluster can store an object past that limit.
	largeAnnotation = "davit.dev/allow-large"
)

// refuseOversized stops, before any write, an object that the server would take and etcd would not.
func refuseOversized(it *item) []diag.Finding {
	size := shape.SizeOf(it.desired)
	if size <= maxStored || annotation(it.desired, largeAnnotation) == "true" || it.live != nil && shape.SizeOf(it.live.Object) > size {
		return nil
	}
	finding := it.source.Finding(diag.Error, "", "too-large", fmt.Sprintf("the object takes %d KiB, and etcd stores 1.5 MiB by default", size>>10))
	finding.Fix = "make it smaller or, if the cluster's limit is higher, annotate it with `" + largeAnnotation + `: "true"` + "`"
	return []diag.Finding{finding}
}
