// Package headroom spaces out garbage collections while the heap is small: the
// linked packages' initialization alone would set off several. It imports none
// of them, so it is initialized first.
package headroom

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Ballast counts as live heap but is never touched, so it takes no memory.
var Ballast = make([]byte, 24<<20)

// ForStreaming suits a command that makes much garbage and keeps little of each
// object. From the next collection on, the heap may grow by 64 MB or by two
// fifths, whichever is more, where the default is to double.
func ForStreaming() {
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(max(40, int(100*(64<<20)/max(live[0].Value.Uint64(), 1<<20))))
		ForStreaming()
	}, struct{}{})
}
