// Package headroom spaces out garbage collections while the heap is small: the
// linked packages' initialization alone would set off several. It imports none
// of them, so it is initialized first.
package headroom

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	ballastBytes = 24 << 20
	// A job that allocates less than this ends without any collection.
	freeBytes = 64 << 20
)

// Ballast counts as live heap but is never touched, so it takes no memory.
var Ballast []byte

// Resume puts the collector's settings back, as the first collection does by
// itself. Call it before changing them.
var Resume func()

func init() {
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(ballastBytes+freeBytes)
	Ballast = make([]byte, ballastBytes)
	Resume = sync.OnceFunc(func() {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	})
	afterCollection(Resume)
}

// ForStreaming suits a command that makes much garbage and keeps little of each
// object. From the next collection on, the heap may grow by 64 MB or by two
// fifths, whichever is more, where the default is to double.
func ForStreaming() {
	afterCollection(func() {
		Resume()
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(max(40, int(100*freeBytes/max(live[0].Value.Uint64(), 1<<20))))
		ForStreaming()
	})
}

func afterCollection(run func()) {
	runtime.AddCleanup(new([64]byte), func(struct{}) { run() }, struct{}{})
}
