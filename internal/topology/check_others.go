package topology

import (
	"cmp"
	"encoding/hex"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"k8s.io/apimachinery/pkg/util/validation"

	"davit.dev/davit/api/provision"
)

func isHostName(name string) bool {
	address, err := netip.ParseAddr(name)
	return err == nil && address.Zone() == "" || len(validation.IsDNS1123Subdomain(strings.ToLower(name))) == 0
}

// CheckHost checks the spec of a Host.
func CheckHost(host provision.Host) []Problem {
	var p problems
	if host.Local == (host.SSH != nil) {
		p.refuse("spec", "required", "give either ssh or local: true")
	}
	if host.SSH != nil {
		if !isHostName(host.SSH.Address) {
			p.refuse("spec.ssh.address", "invalid-address",
				"%q is not a host name or an IP address; the port has a field of its own", host.SSH.Address)
		}
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(host.SSH.HostKey)); err != nil {
			p.refuse("spec.ssh.host_key", "invalid-value",
				`it is not a public key such as "ssh-ed25519 AAAA..."; see /etc/ssh/ssh_host_ed25519_key.pub on the host`)
		}
	}
	if _, err := netip.ParseAddr(host.Address); host.Address != "" && err != nil {
		p.refuse("spec.address", "invalid-address", "%q is not an IP address", host.Address)
	}
	for i, image := range host.Images {
		field := item("spec.images", i)
		if slices.ContainsFunc(host.Images[:i], func(other provision.Image) bool { return other.Name == image.Name }) {
			p.refuse(field+".name", "duplicate-name", "%q is listed twice", image.Name)
		}
		switch address, err := url.Parse(image.URL); {
		case (image.Path == "") == (image.URL == ""):
			p.refuse(field, "required", "give either path or url")
		case image.Path != "":
			p.checkPath(field+".path", image.Path)
		case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil:
			p.refuse(field+".url", "invalid-value", "it must be an http or https URL without credentials")
		}
	}
	return p
}

// CheckPolicy checks the spec of a NestedProvisioningPolicy.
func CheckPolicy(policy provision.Policy) []Problem {
	var p problems
	p.checkChoice("spec.default_network_type", policy.DefaultNetworkType, "bridge overlay host vlan")
	p.checkChoice("spec.default_volume_type", policy.DefaultVolumeType, "local nfs cifs cloud host")
	return p
}

func (p *problems) checkChoice(field, value, choices string) {
	if !slices.Contains(strings.Fields(choices), value) {
		p.refuse(field, "invalid-value", "%q is not one of: %s", value, strings.ReplaceAll(choices, " ", ", "))
	}
}

// CheckSnapshot checks the spec of a VolumeSnapshot.
func CheckSnapshot(snapshot provision.Snapshot) []Problem {
	var p problems
	p.checkName("spec.name", snapshot.Name)
	if snapshot.CreatedAt+snapshot.Checksum == "" && snapshot.SizeGB == 0 {
		return p
	}
	if snapshot.CreatedAt == "" || snapshot.Checksum == "" || snapshot.SizeGB == 0 {
		p.refuse("spec", "required",
			"give all of created_at, size_gb and checksum to refer to an existing snapshot, or none to take a new one")
		return p
	}
	if _, err := time.Parse(time.RFC3339, snapshot.CreatedAt); err != nil {
		p.refuse("spec.created_at", "invalid-value", "%q is not a time such as 2026-01-31T12:00:00Z", snapshot.CreatedAt)
	}
	if sum, err := hex.DecodeString(strings.TrimPrefix(snapshot.Checksum, "sha256:")); err != nil || len(sum) != 32 {
		p.refuse("spec.checksum", "invalid-value", "%q is not sha256: and 64 hexadecimal digits", snapshot.Checksum)
	}
	return p
}

// CheckImages finds the VMs whose Host is known and lacks their image. The model must have no errors.
func (m *Model) CheckImages() []Problem {
	var p problems
	for i, vm := range m.NestedVMs {
		name := m.lineage(vm.Name)[0]
		isWanted := func(image provision.Image) bool { return image.Name == vm.Image() }
		if host, known := m.around.Hosts[name]; known && !slices.ContainsFunc(host.Images, isWanted) {
			p.refuse(item("spec.nested_vms", i)+".base_image", "unknown-image", "the Host %s has no image named %s", name, vm.Image())
		}
	}
	return p
}

// CheckSnapshotVolume looks for a snapshot's volume in deployments, unless there are none.
func CheckSnapshotVolume(snapshot provision.Snapshot, deployments []*Model) []Problem {
	var p problems
	if len(deployments) > 0 && !slices.ContainsFunc(deployments, func(m *Model) bool {
		return m.volumes[snapshot.VolumeName] != nil && cmp.Or(snapshot.Deployment, m.ObjectName) == m.ObjectName
	}) {
		p.refuse("spec.volume_name", "unknown-volume", "there is no volume %q", snapshot.VolumeName)
	}
	return p
}
