package provision

import "net/netip"

// Child is the spec of every kind that a deployment owns: one thing on one
// parent. The field that matches the object's kind is set.
type Child struct {
	// Owner is the mark that everything of one deployment bears on a parent.
	Owner      string `json:"owner"`
	Deployment string `json:"deployment"`
	// Name is the name in the deployment, and ID the name on the parent.
	Name   string `json:"name"`
	ID     string `json:"id"`
	Parent Route  `json:"parent"`
	// Needs must be ready first, and are removed after this child.
	Needs []Ref `json:"needs,omitempty"`
	// After must be ready before this child first starts.
	After []Ref `json:"after,omitempty"`

	Network   *Segment   `json:"network,omitempty"`
	Volume    *Storage   `json:"volume,omitempty"`
	VM        *Guest     `json:"vm,omitempty"`
	Container *Instance  `json:"container,omitempty"`
	Firewall  *Filtering `json:"firewall,omitempty"`
}

// Describes reports whether the field that matches a kind is set.
func (c *Child) Describes(kind string) bool {
	switch kind {
	case KindNetwork:
		return c.Network != nil
	case KindVolume:
		return c.Volume != nil
	case KindVM:
		return c.VM != nil && len(c.VM.Links) > 0
	case KindContainer:
		return c.Container != nil
	}
	return c.Firewall != nil
}

// Ref names a child in the same namespace.
type Ref struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Route leads to a machine: a Host, and then each VM on the way down.
type Route struct {
	Host string `json:"host"`
	VMs  []Hop  `json:"vms,omitempty"`
}

// Hop is a VM as its parent reaches it.
type Hop struct {
	Name    string     `json:"name"`
	Address netip.Addr `json:"address"`
}

// Machine is the name of the machine at the route's end.
func (r Route) Machine() string {
	if len(r.VMs) == 0 {
		return r.Host
	}
	return r.VMs[len(r.VMs)-1].Name
}

// Segment is the part of a network that lies on one parent.
type Segment struct {
	Type   string       `json:"type"`
	Subnet netip.Prefix `json:"subnet"`
	// Address is the parent's own, and Gateway the members' way out.
	Address netip.Addr `json:"address,omitzero"`
	Gateway netip.Addr `json:"gateway,omitzero"`
	MTU     int        `json:"mtu"`
	// Routed says that the parent is a VM on this network, and passes its members' traffic on.
	Routed  bool         `json:"routed,omitempty"`
	Members []netip.Addr `json:"members,omitempty"`
	// Neighbours are the addresses outside a routed IPv6 segment, which the parent answers for inside it.
	Neighbours []netip.Addr `json:"neighbours,omitempty"`
	Dnsmasq    *Dnsmasq     `json:"dnsmasq,omitempty"`
	MAC        string       `json:"mac"`
	VLANID     int          `json:"vlan_id,omitempty"`
	// Peers are the other parents of an overlay. With Tunnel, they are reached through WireGuard.
	Peers  []Peer `json:"peers,omitempty"`
	Tunnel bool   `json:"tunnel,omitempty"`
}

// Dnsmasq is the DHCP and name server of a segment that has VMs.
type Dnsmasq struct {
	Leases []Lease `json:"leases,omitempty"`
	// Hosts names the file of names that it serves.
	Hosts string `json:"hosts"`
	// Forward lets it pass other questions on to the parent's name servers.
	Forward bool `json:"forward,omitempty"`
}

// Lease is what DHCP tells one VM.
type Lease struct {
	MAC     string     `json:"mac"`
	Address netip.Addr `json:"address"`
	Gateway netip.Addr `json:"gateway,omitzero"`
	DNS     []string   `json:"dns,omitempty"`
}

// Peer is another parent of an overlay, and its own segment of it.
type Peer struct {
	Route   Route  `json:"route"`
	Segment string `json:"segment"`
}

// Link is a VM's or container's connection to a network.
type Link struct {
	Network string `json:"network"`
	// Bridge is empty for a host network.
	Bridge string `json:"bridge,omitempty"`
	// Port is the name of the link's end on the parent.
	Port          string       `json:"port"`
	MAC           string       `json:"mac"`
	Address       netip.Prefix `json:"address,omitzero"`
	Gateway       netip.Addr   `json:"gateway,omitzero"`
	DHCP          bool         `json:"dhcp,omitempty"`
	MTU           int          `json:"mtu"`
	BandwidthMbps int          `json:"bandwidth_mbps,omitempty"`
	LatencyMS     int          `json:"latency_ms,omitempty"`
}

// TypeDisk is the type of the blank volume behind an extra disk of a VM inside a VM.
const TypeDisk = "disk"

// Storage is a volume as one machine has it.
type Storage struct {
	Config Volume `json:"config"`
	// MountPoint is empty where the machine only hands a disk on to a VM.
	MountPoint string `json:"mount_point,omitempty"`
	// AwaitsUsers holds back the restoring of a directory that containers still have.
	AwaitsUsers bool `json:"awaits_users,omitempty"`
}

// Attachment is a volume that a VM gets from its parent.
type Attachment struct {
	ID string `json:"id"`
	// Serial is what the guest knows a disk by, if not by its ID.
	Serial string `json:"serial,omitempty"`
	// Directory is shared with the guest. Where it is empty, the volume is a disk.
	Directory string `json:"directory,omitempty"`
	// MountPath is where the guest mounts it while booting, if it does.
	MountPath      string `json:"mount_path,omitempty"`
	Readonly       bool   `json:"readonly,omitempty"`
	SizeGB         int    `json:"size_gb,omitempty"`
	IOPS           int    `json:"iops,omitempty"`
	ThroughputMbps int    `json:"throughput_mbps,omitempty"`
	Snapshot       string `json:"snapshot,omitempty"`
}

// Guest is a VM with everything resolved.
type Guest struct {
	Config      VM           `json:"config"`
	Links       []Link       `json:"links"`
	DNS         []string     `json:"dns,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// NestedImages are the images of the VMs inside this one, which it reads from its parent.
	NestedImages []string `json:"nested_images,omitempty"`
	Hardened     bool     `json:"hardened"`
	// Recreate is the user's consent to replace a root disk of another image.
	Recreate bool `json:"recreate,omitempty"`
	// Version is the deployment's, so that a new one starts a stopped VM.
	Version string `json:"version"`
}

// Instance is one replica of one revision of a container.
type Instance struct {
	Config   Container `json:"config"`
	Revision string    `json:"revision"`
	Replica  int       `json:"replica"`
	// Trial says that it only shows whether the revision works: it gets no traffic, and its writes are thrown away.
	Trial bool `json:"trial,omitempty"`
	// Image is the full reference, with registry and tag.
	Image       string   `json:"image"`
	HostNetwork bool     `json:"host_network,omitempty"`
	Links       []Link   `json:"links,omitempty"`
	DNS         []string `json:"dns,omitempty"`
	Binds       []Bind   `json:"binds,omitempty"`
	// Hosts names the file that becomes /etc/hosts.
	Hosts    string `json:"hosts"`
	Hardened bool   `json:"hardened"`
	// Interval is the time between health checks, in seconds.
	Interval int `json:"interval"`
	// Version is the deployment's, so that a new one starts a stopped container.
	Version string `json:"version"`
}

// Bind mounts a directory of the parent in a container.
type Bind struct {
	Volume   string `json:"volume"`
	Source   string `json:"source"`
	Target   string `json:"target"`
	Readonly bool   `json:"readonly,omitempty"`
	// Mounted says that Source is empty until a volume is mounted there.
	Mounted  bool   `json:"mounted,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
}

// Filtering is a deployment's nftables rules and name files on one parent.
type Filtering struct {
	Ruleset string            `json:"ruleset,omitempty"`
	Hosts   map[string]string `json:"hosts,omitempty"`
	Bridges []string          `json:"bridges,omitempty"`
	// WithinBridges says that rules must also see traffic between members of one network.
	WithinBridges bool `json:"within_bridges,omitempty"`
	// OtherHosts are those that members may reach only through tunnels.
	OtherHosts []string `json:"other_hosts,omitempty"`
	// Serving are the containers that the rules send traffic to.
	Serving []string `json:"serving,omitempty"`
}
