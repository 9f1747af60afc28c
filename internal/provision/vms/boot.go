package vms

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/hosts"
	"davit.dev/davit/internal/provision/shell"
)

const (
	bootTimeout     = 20 * time.Minute
	consoleInterval = 5 * time.Second
	consoleLines    = 8
)

// awaitGuest reports whether the guest answers, and else what its console last showed.
func awaitGuest(ctx context.Context, job *driver.Job, script shell.Script, kvm bool) driver.Report {
	memory, route := job.Memory, hosts.Into(job.Child)
	if memory.Started.IsZero() {
		memory.Started = time.Now()
	}
	facts := map[string]string{hosts.Accelerator: hosts.KVM, "address": route[len(route)-1].Address.String()}
	how := "KVM"
	if !kvm {
		facts[hosts.Accelerator], how = hosts.Emulation, "emulated, as "+job.Parent.Machine()+" has no KVM"
	}

	// Knocking here, and not once a pass, spares a round of libvirt calls between knocks. Both take
	// processor time from a parent that is busy with the boot, so they slow down as it drags on.
	booting := time.Since(memory.Started)
	var err error
	for until := time.Now().Add(min(consoleInterval+booting/2, time.Minute)); ; time.Sleep(min(200*time.Millisecond+booting/100, 5*time.Second)) {
		var guest shell.Machine
		if guest, err = job.Pool.Machine(ctx, job.Host, job.Deployment, route); err == nil && job.Working {
			// A new login is answer enough, but an old connection may be dead.
			err = guest.Exec(ctx, "true", nil, io.Discard, io.Discard)
		}
		if err == nil {
			memory.Started = time.Now()
			return driver.Report{Reason: driver.Ready, Message: fmt.Sprintf("running at %s (%s)", facts["address"], how), Facts: facts}
		}
		if job.Working || job.Changed || ctx.Err() != nil || time.Now().After(until) {
			break
		}
	}

	report := driver.Report{Reason: driver.Starting, Message: fmt.Sprintf("booting (%s)", how), Again: time.Millisecond, Facts: facts}
	if errors.As(err, new(*shell.RefusedError)) {
		report.Message += "; " + err.Error() + ", as before cloud-init has run"
	}
	shown := console(ctx, job, script)
	overdue := booting > shell.Stretch(bootTimeout, job.Pool.Slow(ctx, job.Host.Namespace, job.Deployment, route))
	switch {
	case memory.Crashes >= 2:
		report.Reason, report.Message, shown = driver.Stalled, "the guest does not boot: it keeps stopping before it answers", memory.Cause
	case strings.Contains(shown, "Kernel panic") || strings.Contains(shown, "No bootable device") || overdue:
		report.Reason, report.Message, report.Again = driver.Stalled, "the guest does not boot: "+err.Error(), 0
	}
	if shown != "" && (report.Reason == driver.Stalled || time.Since(memory.Started) > time.Minute) {
		report.Message += "; its console ends:\n" + shown
	}
	return report
}

// console returns the last lines that the guest printed, or nothing where they cannot be had.
func console(ctx context.Context, job *driver.Job, script shell.Script) string {
	facts, _ := script.Run(ctx, job.Machine, "console")
	lines := strings.FieldsFunc(ansi.Strip(facts["console"]), func(r rune) bool { return r == '\n' })
	return strings.Join(lines[max(0, len(lines)-consoleLines):], "\n")
}
