// Package vms runs virtual machines through libvirt.
package vms

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/hosts"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/topology"
)

//go:embed vm.sh
var vmScript string

// Driver is the driver of VirtualMachine objects.
type Driver struct{}

// Ensure implements driver.Driver.
func (Driver) Ensure(ctx context.Context, job *driver.Job) (driver.Report, error) {
	h, err := connect(ctx, job)
	if errors.Is(err, errNoLibvirt) {
		_, cause := shell.For(job.Child, vmScript, nil).Run(ctx, job.Machine, "explain_silence")
		err = cmp.Or(cause, err)
	}
	if err != nil {
		return driver.Report{}, err
	}
	defer h.close()
	if h.defined != nil && !ours(h.defined, job.Owner) {
		return driver.Report{}, shell.Refuse("%s has a domain %s that davit did not make", job.Parent.Machine(), job.ID)
	}
	kvm, err := h.hasKVM(job.Parent.Machine())
	if err != nil {
		return driver.Report{}, err
	}
	keys, err := job.Pool.Keys(ctx, job.Host.Namespace, job.Deployment)
	if err != nil {
		return driver.Report{}, err
	}
	script, bridges, err := newScript(ctx, job)
	if err != nil {
		return driver.Report{}, err
	}
	seed := newSeed(job.Child, keys)
	wanted, err := newDomain(job.Child, bridges, kvm, seed.instanceID())
	if err != nil {
		return driver.Report{}, err
	}
	redefine := h.defined == nil || !matches(h.defined, wanted)
	if redefine || job.Changed {
		if err := inspect(ctx, job, h, script); err != nil {
			return driver.Report{}, err
		}
	}
	if redefine {
		if err := replace(ctx, job, h, script, seed, wanted); err != nil {
			return driver.Report{}, err
		}
	}
	if report, err := run(ctx, job, h, script, redefine); err != nil || report.Reason != "" {
		return report, err
	}
	if _, err := script.Run(ctx, job.Machine, "tend"); err != nil {
		return driver.Report{}, err
	}
	if err := h.setAutostart(job.VM.Config.AutoStart); err != nil {
		return driver.Report{}, err
	}
	return awaitGuest(ctx, job, script, kvm), nil
}

// newScript also returns the bridge of each link.
func newScript(ctx context.Context, job *driver.Job) (shell.Script, []string, error) {
	guest, config := job.VM, job.VM.Config
	image, _ := job.Host.Image(func(name string) bool { return name == config.Image() })
	var bridges, links, disks, writable []string
	for _, link := range guest.Links {
		if link.Bridge == "" {
			facts, err := shell.For(job.Child, vmScript, shell.Vars{"subnet": link.Address.Masked()}).Run(ctx, job.Machine, "find_bridge")
			if err != nil {
				return shell.Script{}, nil, err
			}
			link.Bridge = facts["bridge"]
		}
		bridges = append(bridges, link.Bridge)
		links = append(links, fmt.Sprintf("%s %s %d %d", link.Port, link.Bridge, link.BandwidthMbps, link.LatencyMS))
	}
	for i, disk := range config.ExtraDisks {
		disks = append(disks, fmt.Sprintf("%d:%d", topology.DiskID(&config, i), int64(disk.SizeGB)<<30))
	}
	for _, volume := range guest.Attachments {
		if volume.Directory == "" && !volume.Readonly {
			writable = append(writable, volume.ID)
		}
	}
	script := shell.For(job.Child, vmScript, shell.Vars{
		"host":        job.Host.Name,
		"image":       config.Image(),
		"sha256":      image.SHA256,
		"path":        image.Path,
		"url":         image.URL,
		"bytes":       int64(config.DiskGB) << 30,
		"extra_disks": disks,
		"writable":    writable,
		"links":       links,
		"recreate":    guest.Recreate,
		"auto_start":  config.AutoStart,
		"boot_script": "libvirt starts it", // any text has start_at_boot enable the units
	})
	for _, name := range guest.NestedImages {
		if nested, found := job.Host.Image(func(other string) bool { return other == name }); found {
			script.Args = append(script.Args, nested.Name, nested.SHA256, nested.Path, nested.URL)
		}
	}
	return script, bridges, nil
}

// inspect does all that can fail before a running VM is stopped.
func inspect(ctx context.Context, job *driver.Job, h *hypervisor, script shell.Script) error {
	user, err := h.qemuUser()
	if err != nil {
		return err
	}
	var shares []string
	for _, volume := range job.VM.Attachments {
		switch {
		case volume.Directory == "":
		case volume.Readonly:
			shares = append(shares, volume.ID+" read "+volume.Directory)
		default:
			shares = append(shares, volume.ID+" write "+volume.Directory)
		}
	}
	_, err = script.With(shell.Vars{"qemu_user": user, "shares": shares}).Run(ctx, job.Machine, "inspect")
	return err
}

// replace stops the VM, and gives it its new disks and definition.
func replace(ctx context.Context, job *driver.Job, h *hypervisor, script shell.Script, seed seed, wanted *libvirtxml.Domain) error {
	image, err := seed.image()
	if err != nil {
		return err
	}
	if err := stop(ctx, job, h); err != nil {
		return err
	}
	if err := h.dropSavedState(); err != nil {
		return err
	}
	if _, err := script.With(shell.Vars{"seed": base64.StdEncoding.EncodeToString(image)}).Run(ctx, job.Machine, "prepare"); err != nil {
		return err
	}
	return h.define(wanted)
}

func stop(ctx context.Context, job *driver.Job, h *hypervisor) error {
	defer job.Pool.Forget(job.Host, job.Deployment, hosts.Into(job.Child))
	// A guest that has never answered may have nothing that listens for the button.
	patience := shutdownTimeout
	if !job.Proven {
		patience = 3 * time.Second
	}
	return h.stop(ctx, patience)
}

// run starts a VM that should run. It returns a report only for one that stays stopped.
func run(ctx context.Context, job *driver.Job, h *hypervisor, script shell.Script, redefined bool) (driver.Report, error) {
	state, reason, err := h.state()
	switch {
	case err != nil:
		return driver.Report{}, err
	case state == libvirt.DomainPaused:
		return driver.Report{}, h.DomainResume(h.domain)
	case state != libvirt.DomainShutoff:
		return driver.Report{}, nil
	}
	if config := job.VM.Config; !redefined && !job.Changed && !restarts(config, reason, job.Working) {
		message := fmt.Sprintf("it has stopped, and its restart_policy is %s; apply another version to start it", config.RestartPolicy)
		return driver.Report{Reason: driver.Stalled, Message: message}, nil
	}
	job.Memory.Crashes++
	if job.Working || job.Changed {
		job.Memory.Crashes = 0
	}
	job.Memory.Cause = console(ctx, job, script)
	job.Pool.Forget(job.Host, job.Deployment, hosts.Into(job.Child))
	if _, err := script.Run(ctx, job.Machine, "before_start"); err != nil {
		return driver.Report{}, err
	}
	job.Working, job.Memory.Started = false, time.Now()
	return driver.Report{}, h.DomainCreate(h.domain)
}

// restarts applies the restart policy to a VM that is shut off.
func restarts(config provision.VM, reason libvirt.DomainShutoffReason, wasWorking bool) bool {
	switch reason {
	case libvirt.DomainShutoffSaved: // its parent put it to sleep, so it never stopped
		return true
	case libvirt.DomainShutoffShutdown:
		return config.RestartPolicy == "always"
	case libvirt.DomainShutoffUnknown: // libvirt forgets the reason when its parent boots
		return config.AutoStart || config.RestartPolicy == "always" || config.RestartPolicy == "on_failure" && wasWorking
	}
	return config.RestartPolicy != "no"
}

// Remove implements driver.Driver.
func (Driver) Remove(ctx context.Context, job *driver.Job) error {
	script := shell.For(job.Child, vmScript, shell.Vars{"delete_data": job.DeleteData})
	h, err := connect(ctx, job)
	if errors.Is(err, errNoLibvirt) {
		// Its files come before its domain, so without them there is nothing to remove.
		if facts, factsErr := script.Run(ctx, job.Machine, "made"); factsErr == nil && facts["made"] == "" {
			return nil
		}
	}
	if err != nil {
		return err
	}
	defer h.close()
	if h.defined != nil && ours(h.defined, job.Owner) {
		if err := stop(ctx, job, h); err != nil {
			return err
		}
		if err := h.DomainUndefineFlags(h.domain, libvirt.DomainUndefineManagedSave|libvirt.DomainUndefineSnapshotsMetadata); err != nil {
			return err
		}
	}
	_, err = script.Run(ctx, job.Machine, "remove")
	return err
}
