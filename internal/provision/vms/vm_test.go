package vms

import (
	"testing"

	"github.com/digitalocean/go-libvirt"

	"davit.dev/davit/api/provision"
)

func TestRestartPolicies(t *testing.T) {
	for _, c := range []struct {
		event                    string
		reason                   libvirt.DomainShutoffReason
		wasWorking               bool
		always, onFailure, never bool
	}{
		{"a shutdown", libvirt.DomainShutoffShutdown, true, true, false, false},
		{"a crash", libvirt.DomainShutoffCrashed, true, true, true, false},
		{"a pulled plug", libvirt.DomainShutoffDestroyed, true, true, true, false},
		{"a reboot of its parent", libvirt.DomainShutoffUnknown, true, true, true, false},
		{"a reboot of its parent while it was off", libvirt.DomainShutoffUnknown, false, true, false, false},
		{"being saved", libvirt.DomainShutoffSaved, true, true, true, true},
	} {
		for policy, want := range map[string]bool{"always": c.always, "on_failure": c.onFailure, "no": c.never} {
			if got := restarts(provision.VM{RestartPolicy: policy}, c.reason, c.wasWorking); got != want {
				t.Errorf("after %s, restarting under %s is %t", c.event, policy, got)
			}
		}
	}
}
