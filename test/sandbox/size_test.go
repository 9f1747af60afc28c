package sandbox_test

import (
	"os"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// One careless import, such as that of Go's plugin package, can add tens of megabytes.
func TestProgramWithItsControlPlaneIsAtMost170MB(t *testing.T) {
	t.Parallel()
	info, err := os.Stat(testkit.Davit(t))
	must(t, err)
	if info.Size() > 170e6 {
		t.Errorf("the stripped program has %d bytes", info.Size())
	}
}
