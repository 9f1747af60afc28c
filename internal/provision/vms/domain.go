package vms

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"libvirt.org/go/libvirtxml"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/topology"
)

// mark starts the description of each domain that an owner has made.
func mark(owner string) string { return "davit " + owner + " " }

// newDomain describes a VM. Its description changes with anything that takes a restart.
func newDomain(child *provision.Child, bridges []string, kvm bool, instanceID string) (*libvirtxml.Domain, error) {
	guest, config := child.VM, child.VM.Config
	id := sha256.Sum256([]byte(child.ID))
	domain := &libvirtxml.Domain{
		Type:   "qemu",
		Name:   child.ID,
		UUID:   fmt.Sprintf("%x", id[:16]),
		VCPU:   &libvirtxml.DomainVCPU{Value: uint(config.CPU)},
		Memory: &libvirtxml.DomainMemory{Value: uint(config.MemoryMB) << 10, Unit: "KiB"},
		OS: &libvirtxml.DomainOS{
			Type: &libvirtxml.DomainOSType{Type: "hvm", Arch: "x86_64"},
			BIOS: &libvirtxml.DomainBIOS{UseSerial: "yes"},
		},
		Features: &libvirtxml.DomainFeatureList{ACPI: &libvirtxml.DomainFeature{}, APIC: &libvirtxml.DomainFeatureAPIC{}},
		CPU:      processor(kvm, config.NestedVirt),
		OnCrash:  "destroy",
		Devices:  basicDevices(child),
	}
	if kvm {
		domain.Type = "kvm"
	}
	addStorage(domain.Devices, child)
	for i, link := range guest.Links {
		domain.Devices.Interfaces = append(domain.Devices.Interfaces, newInterface(link, bridges[i]))
	}

	xml, err := domain.Marshal()
	unseen := fmt.Sprint(instanceID, config.Image(), config.DiskGB, config.ExtraDisks, guest.Attachments, guest.Links, guest.DNS)
	domain.Description = fmt.Sprintf("%s%.8x", mark(child.Owner), sha256.Sum256([]byte(xml+unseen)))
	return domain, err
}

func processor(kvm, nestedVirt bool) *libvirtxml.DomainCPU {
	cpu := &libvirtxml.DomainCPU{Mode: "host-passthrough"}
	set := func(policy string, features ...string) {
		for _, name := range features {
			cpu.Features = append(cpu.Features, libvirtxml.DomainCPUFeature{Policy: policy, Name: name})
		}
	}
	if !kvm {
		// The plainest processor that today's distributions run on, x86-64-v2, is the quickest to emulate.
		cpu = &libvirtxml.DomainCPU{Mode: "custom", Check: "none", Model: &libvirtxml.DomainCPUModel{Value: "qemu64"}}
		set("require", "ssse3", "sse4.1", "sse4.2", "popcnt")
	}
	if !nestedVirt {
		set("disable", "vmx", "svm")
	} else if !kvm {
		// QEMU emulates AMD's virtualization, so the guest has KVM. Without it, its own guests are fifty times slower.
		set("require", "svm", "npt")
	}
	return cpu
}

// ownFile is a path in the directory of a child's deployment.
func ownFile(child *provision.Child, elements ...string) string {
	return path.Join(topology.StateDir, child.Owner, path.Join(elements...))
}

func basicDevices(child *provision.Child) *libvirtxml.DomainDeviceList {
	console := &libvirtxml.DomainChardevSourceFile{Path: ownFile(child, "vms", child.Name, "console.log")}
	random := &libvirtxml.DomainRNGBackendRandom{Device: "/dev/urandom"}
	return &libvirtxml.DomainDeviceList{
		Serials:     []libvirtxml.DomainSerial{{Source: &libvirtxml.DomainChardevSource{File: console}}},
		RNGs:        []libvirtxml.DomainRNG{{Model: "virtio", Backend: &libvirtxml.DomainRNGBackend{Random: random}}},
		Controllers: []libvirtxml.DomainController{{Type: "usb", Model: "none"}},
		MemBalloon:  &libvirtxml.DomainMemBalloon{Model: "none"},
		Panics:      []libvirtxml.DomainPanic{{Model: "isa"}},
		// Nobody sees it, but a boot loader that is set to draw its menu may not get past it without one.
		Videos: []libvirtxml.DomainVideo{{Model: libvirtxml.DomainVideoModel{Type: "vga"}}},
	}
}

func addStorage(devices *libvirtxml.DomainDeviceList, child *provision.Child) {
	config := &child.VM.Config
	addDisk(devices, ownFile(child, "vms", child.Name, "root.qcow2"), "qcow2", "root").Boot = &libvirtxml.DomainDeviceBoot{Order: 1}
	for i := range config.ExtraDisks {
		file := fmt.Sprintf("%s.%d.qcow2", child.Name, topology.DiskID(config, i))
		addDisk(devices, ownFile(child, "disks", file), "qcow2", topology.DiskSerial(config, i))
	}
	for _, volume := range child.VM.Attachments {
		if volume.Directory != "" {
			addShare(devices, volume.Directory, volume.ID, volume.Readonly)
			continue
		}
		image := ownFile(child, "volumes", volume.ID+".img")
		disk := addDisk(devices, image, "raw", cmp.Or(volume.Serial, volume.ID))
		if len(child.Parent.VMs) > 0 {
			disk.Source = &libvirtxml.DomainDiskSource{Block: &libvirtxml.DomainDiskSourceBlock{Dev: image}}
		}
		if volume.Readonly {
			disk.ReadOnly = &libvirtxml.DomainDiskReadOnly{}
		}
		if volume.IOPS+volume.ThroughputMbps > 0 {
			disk.IOTune = &libvirtxml.DomainDiskIOTune{TotalIopsSec: uint64(volume.IOPS), TotalBytesSec: uint64(volume.ThroughputMbps) * 125_000}
		}
	}
	addDisk(devices, ownFile(child, "vms", child.Name, "seed.iso"), "raw", "cidata").ReadOnly = &libvirtxml.DomainDiskReadOnly{}
	if len(child.VM.NestedImages) > 0 {
		addShare(devices, path.Join(topology.StateDir, "images"), "davit-images", true)
	}
}

func addDisk(devices *libvirtxml.DomainDeviceList, file, format, serial string) *libvirtxml.DomainDisk {
	const letters = 26
	index := len(devices.Disks)
	name := string(rune('a' + index%letters))
	if index >= letters {
		name = string(rune('a'+index/letters-1)) + name
	}
	devices.Disks = append(devices.Disks, libvirtxml.DomainDisk{
		Device: "disk", Serial: serial, Driver: &libvirtxml.DomainDiskDriver{Name: "qemu", Type: format},
		Source: &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: file}},
		Target: &libvirtxml.DomainDiskTarget{Dev: "vd" + name, Bus: "virtio"},
	})
	return &devices.Disks[index]
}

func addShare(devices *libvirtxml.DomainDeviceList, directory, tag string, readonly bool) {
	share := libvirtxml.DomainFilesystem{
		AccessMode: "squash", Target: &libvirtxml.DomainFilesystemTarget{Dir: tag},
		Source: &libvirtxml.DomainFilesystemSource{Mount: &libvirtxml.DomainFilesystemSourceMount{Dir: directory}},
	}
	if readonly {
		share.ReadOnly = &libvirtxml.DomainFilesystemReadOnly{}
	}
	devices.Filesystems = append(devices.Filesystems, share)
}

func newInterface(link provision.Link, bridge string) libvirtxml.DomainInterface {
	device := libvirtxml.DomainInterface{
		MAC: &libvirtxml.DomainInterfaceMAC{Address: link.MAC}, Model: &libvirtxml.DomainInterfaceModel{Type: "virtio"},
		Source: &libvirtxml.DomainInterfaceSource{Bridge: &libvirtxml.DomainInterfaceSourceBridge{Bridge: bridge}},
		Target: &libvirtxml.DomainInterfaceTarget{Dev: link.Port}, ROM: &libvirtxml.DomainROM{Enabled: "no"},
	}
	if link.BandwidthMbps > 0 {
		// What the guest receives is shaped on its tap, as for a container. libvirt counts in kilobytes.
		limit := &libvirtxml.DomainInterfaceBandwidthParams{Average: new(link.BandwidthMbps * 125)}
		device.Bandwidth = &libvirtxml.DomainInterfaceBandwidth{Outbound: limit}
	}
	return device
}

// matches also notices the commonest changes by hand, which leave the description as it was.
func matches(defined, wanted *libvirtxml.Domain) bool {
	return defined.Description == wanted.Description && defined.VCPU != nil && defined.Memory != nil && defined.Devices != nil &&
		defined.VCPU.Value == wanted.VCPU.Value && defined.VCPU.Current == 0 && defined.Memory.Value == wanted.Memory.Value &&
		len(defined.Devices.Disks) == len(wanted.Devices.Disks) && len(defined.Devices.Interfaces) == len(wanted.Devices.Interfaces)
}

func ours(defined *libvirtxml.Domain, owner string) bool {
	return strings.HasPrefix(defined.Description, mark(owner))
}
