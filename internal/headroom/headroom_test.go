package headroom

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestCollectorResumesByItself(t *testing.T) {
	var garbage []byte
	for range 2 * freeBytes >> 20 {
		garbage = make([]byte, 1<<20)
	}
	runtime.KeepAlive(garbage)
	limit := []metrics.Sample{{Name: "/gc/gomemlimit:bytes"}}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if metrics.Read(limit); limit[0].Value.Uint64() != ballastBytes+freeBytes {
			return
		}
	}
	t.Fatal("the start-up limit on memory is still in force")
}
