package provision

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// applyAndTime applies a deployment with one VM, and logs how long davit took beside the
// guest's own boot, which runs from QEMU's opening of the console to the guest's word that sshd is up.
func (s *scope) applyAndTime(h *host) {
	// A host copies an image once, and its libvirt probes QEMU once.
	h.run(s.t, `virsh capabilities; mkdir -p /var/lib/davit/images; cp "$1" "$2"`, h.images[1]["path"], "/var/lib/davit/images/"+h.images[1]["sha256"]+".img")
	var started, up time.Time
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ; up.IsZero() && s.t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			consoles, _ := filepath.Glob(filepath.Join(h.dir, "var/lib/davit/*/vms/*/console.log"))
			for _, console := range consoles {
				if started.IsZero() {
					started = time.Now()
				}
				if text, _ := os.ReadFile(console); strings.Contains(string(text), "sshd is up") {
					up = time.Now()
				}
			}
		}
	})
	began := time.Now()
	expect(s.t, s.apply(), 0)
	ended := time.Now()
	watcher.Wait()
	expect(s.t, s.apply(), 0, "unchanged")
	s.t.Logf("the guest booted in %.1f s; davit added %.1f s before and %.1f s after; an unchanged apply took %.2f s",
		up.Sub(started).Seconds(), started.Sub(began).Seconds(), ended.Sub(up).Seconds(), time.Since(ended).Seconds())
}
