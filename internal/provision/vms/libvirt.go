package vms

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
	"libvirt.org/go/libvirtxml"

	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/shell"
)

const shutdownTimeout = 2 * time.Minute

// hypervisor is a connection to a parent's libvirt, about one domain.
type hypervisor struct {
	*libvirt.Libvirt
	close func()
	// defined is nil while there is no such domain.
	defined *libvirtxml.Domain
	domain  libvirt.Domain
}

// errNoLibvirt is for a parent that has no socket to answer on.
var errNoLibvirt = errors.New("libvirt does not answer")

func connect(ctx context.Context, job *driver.Job) (*hypervisor, error) {
	var conn net.Conn
	var err error
	for _, socket := range []string{"/run/libvirt/virtqemud-sock", "/run/libvirt/libvirt-sock"} {
		if conn, err = job.Machine.DialContext(ctx, "unix", socket); err == nil {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w on %s; is it installed and running, and may the user use it? %w", errNoLibvirt, job.Parent.Machine(), err)
	}
	// Its calls take no context, so the connection is what ends them.
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	h := &hypervisor{Libvirt: libvirt.NewWithDialer(dialers.NewAlreadyConnected(conn))}
	h.close = func() {
		_ = h.Disconnect()
		stop()
		_ = conn.Close()
	}
	if err = h.ConnectToURI(libvirt.QEMUSystem); err == nil {
		err = h.lookUp(job)
	}
	if err != nil {
		h.close()
		return nil, fmt.Errorf("libvirt on %s: %w", job.Parent.Machine(), err)
	}
	return h, nil
}

func (h *hypervisor) lookUp(job *driver.Job) (err error) {
	if h.domain, err = h.DomainLookupByName(job.ID); libvirt.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	xml, err := h.DomainGetXMLDesc(h.domain, libvirt.DomainXMLInactive)
	if err != nil {
		return err
	}
	h.defined = &libvirtxml.Domain{}
	return h.defined.Unmarshal(xml)
}

func (h *hypervisor) capabilities() (*libvirtxml.Caps, error) {
	xml, err := h.ConnectGetCapabilities()
	if err != nil {
		return nil, err
	}
	capabilities := &libvirtxml.Caps{}
	return capabilities, capabilities.Unmarshal(xml)
}

// hasKVM fails where the parent cannot run a guest at all. A domain keeps the type that it has.
func (h *hypervisor) hasKVM(machine string) (bool, error) {
	if h.defined != nil {
		return h.defined.Type == "kvm", nil
	}
	capabilities, err := h.capabilities()
	if err != nil {
		return false, err
	}
	for _, guest := range capabilities.Guests {
		if guest.Arch.Name == "x86_64" {
			return slices.ContainsFunc(guest.Arch.Domains, func(domain libvirtxml.CapsGuestDomain) bool { return domain.Type == "kvm" }), nil
		}
	}
	return false, shell.Refuse("%s lacks the program qemu-system-x86_64", machine)
}

// qemuUser is the UID:GID that guests run as. On a stock host it is not root.
func (h *hypervisor) qemuUser() (string, error) {
	capabilities, err := h.capabilities()
	if err != nil {
		return "", err
	}
	for _, model := range capabilities.Host.SecModel {
		if model.Name == "dac" && len(model.Labels) > 0 {
			return strings.ReplaceAll(model.Labels[0].Value, "+", ""), nil
		}
	}
	return "0:0", nil
}

// dropSavedState keeps libvirt from resuming a guest's memory over disks that have changed
// since. A parent may have saved it as it shut down.
func (h *hypervisor) dropSavedState() error {
	if h.defined == nil {
		return nil
	}
	if saved, err := h.DomainHasManagedSaveImage(h.domain, 0); err != nil || saved == 0 {
		return err
	}
	return h.DomainManagedSaveRemove(h.domain, 0)
}

// state is shut off for a domain that is not defined.
func (h *hypervisor) state() (libvirt.DomainState, libvirt.DomainShutoffReason, error) {
	if h.defined == nil {
		return libvirt.DomainShutoff, libvirt.DomainShutoffUnknown, nil
	}
	state, reason, err := h.DomainGetState(h.domain, 0)
	return libvirt.DomainState(state), libvirt.DomainShutoffReason(reason), err
}

// stop presses the power button, and pulls the plug on a guest that takes no notice in time.
func (h *hypervisor) stop(ctx context.Context, patience time.Duration) error {
	for began, turn := time.Now(), 0; ; turn++ {
		state, _, err := h.state()
		if err != nil || state == libvirt.DomainShutoff {
			return err
		}
		if time.Since(began) >= patience || state == libvirt.DomainPaused {
			return h.DomainDestroy(h.domain)
		}
		if turn%25 == 0 {
			_ = h.DomainShutdown(h.domain) // it may have just stopped
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (h *hypervisor) define(domain *libvirtxml.Domain) error {
	xml, err := domain.Marshal()
	if err != nil {
		return err
	}
	if h.domain, err = h.DomainDefineXML(xml); err != nil {
		return err
	}
	h.defined = domain
	return nil
}

func (h *hypervisor) setAutostart(on bool) error {
	var wanted int32
	if on {
		wanted = 1
	}
	if present, err := h.DomainGetAutostart(h.domain); err != nil || present == wanted {
		return err
	}
	return h.DomainSetAutostart(h.domain, wanted)
}
