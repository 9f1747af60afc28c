// Package provision holds the Go types of the kinds in provision.davit.dev/v1.
// Decoding JSON into them fills in the same defaults as the API server does.
package provision

import "encoding/json"

// The API group, and its version.
const (
	Group      = "provision.davit.dev"
	Version    = "v1"
	APIVersion = Group + "/" + Version
)

// The kinds that users write.
const (
	KindDeployment    = "MultiTierDeployment"
	KindHost          = "Host"
	KindNetworkPolicy = "NetworkPolicy"
	KindSnapshot      = "VolumeSnapshot"
	KindPolicy        = "NestedProvisioningPolicy"
)

// The kinds of a deployment's children, which only its controller writes.
const (
	KindNetwork   = "Network"
	KindVolume    = "Volume"
	KindVM        = "VirtualMachine"
	KindContainer = "Container"
	KindFirewall  = "Firewall"
)

// Annotations of a MultiTierDeployment.
const (
	// AnnotationRecreate lists VM=IMAGE pairs: each VM's root disk may be replaced by one of that image.
	AnnotationRecreate = Group + "/recreate"
	// AnnotationDeleteData, when "true", lets a prune or a delete remove volumes and extra disks.
	AnnotationDeleteData = Group + "/delete-data"
	// AnnotationNoTrial, when "true", replaces a volume's only writer without trying its successor first.
	AnnotationNoTrial = Group + "/no-trial"
	// AnnotationOmitted lists the networks and volumes that were written without a type, or a
	// snapshot's retention_days. The server's defaulting would otherwise hide them from the policy's.
	AnnotationOmitted = Group + "/omitted"
)

// AnnotationAbandon, when "true" on a Host, lets its children go without anything being removed from it.
const AnnotationAbandon = Group + "/abandon"

// Decode reads the JSON-like value of an unstructured object's field into a typed one.
func Decode[T any](value any) (T, error) {
	var typed T
	if value == nil {
		value = struct{}{}
	}
	data, err := json.Marshal(value)
	if err != nil {
		return typed, err
	}
	return typed, json.Unmarshal(data, &typed)
}

// Host says how to reach a name in a deployment's parent_vms.
type Host struct {
	Local bool `json:"local,omitempty"`
	SSH   *SSH `json:"ssh,omitempty"`
	// Address is where other hosts reach this one, if not at SSH.Address.
	Address       string  `json:"address,omitempty"`
	VLANInterface string  `json:"vlan_interface,omitempty"`
	Images        []Image `json:"images,omitempty"`
}

// SSH is a login with a key, on a server whose key is known.
type SSH struct {
	Address   string `json:"address"`
	Port      int    `json:"port,omitempty"`
	User      string `json:"user,omitempty"`
	KeySecret string `json:"key_secret"`
	HostKey   string `json:"host_key"`
}

// Image is a VM's base image or a container image's archive, at a path on the host or at a URL.
type Image struct {
	Name   string `json:"name"`
	Path   string `json:"path,omitempty"`
	URL    string `json:"url,omitempty"`
	SHA256 string `json:"sha256"`
}

// NetworkPolicy is one firewall rule for every deployment of its namespace.
type NetworkPolicy struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Direction   string `json:"direction"`
	Protocol    string `json:"protocol"`
	Source      string `json:"source,omitempty"`
	Destination string `json:"destination,omitempty"`
	PortRange   string `json:"port_range,omitempty"`
	Action      string `json:"action"`
	Priority    int    `json:"priority"`
}

// UnmarshalJSON fills in the defaults.
func (p *NetworkPolicy) UnmarshalJSON(data []byte) error {
	type plain NetworkPolicy
	*p = NetworkPolicy{Direction: "both", Protocol: "all", Action: "allow", Priority: 100}
	return json.Unmarshal(data, (*plain)(p))
}

// Snapshot is the spec of a VolumeSnapshot. With a Checksum it refers to an existing snapshot.
type Snapshot struct {
	Name          string  `json:"name"`
	VolumeName    string  `json:"volume_name"`
	Deployment    string  `json:"deployment,omitempty"`
	CreatedAt     string  `json:"created_at,omitempty"`
	SizeGB        float64 `json:"size_gb,omitempty"`
	Checksum      string  `json:"checksum,omitempty"`
	Description   string  `json:"description,omitempty"`
	RetentionDays int     `json:"retention_days"`
	AutoDelete    bool    `json:"auto_delete"`
}

// UnmarshalJSON fills in the defaults.
func (s *Snapshot) UnmarshalJSON(data []byte) error {
	type plain Snapshot
	*s = Snapshot{RetentionDays: 30, AutoDelete: true}
	return json.Unmarshal(data, (*plain)(s))
}

// Policy is the spec of a NestedProvisioningPolicy: the limits and switches of a namespace.
type Policy struct {
	MaxNestingDepth         int    `json:"max_nesting_depth"`
	MaxVMsPerParent         int    `json:"max_vms_per_parent"`
	MaxContainersPerVM      int    `json:"max_containers_per_vm"`
	MaxCPUPerVM             int    `json:"max_cpu_per_vm"`
	MaxMemoryPerVM          int    `json:"max_memory_per_vm"`
	MaxDiskPerVM            int    `json:"max_disk_per_vm"`
	DefaultNetworkType      string `json:"default_network_type"`
	EnableIPv6              bool   `json:"enable_ipv6"`
	EnableVLANTagging       bool   `json:"enable_vlan_tagging"`
	DefaultVolumeType       string `json:"default_volume_type"`
	SnapshotRetentionDays   int    `json:"snapshot_retention_days"`
	EnableSecurityHardening bool   `json:"enable_security_hardening"`
	EnableNetworkIsolation  bool   `json:"enable_network_isolation"`
	RequireAuthBetweenTiers bool   `json:"require_auth_between_tiers"`
}

// DefaultPolicy holds in a namespace that has no policy.
func DefaultPolicy() Policy {
	return Policy{
		MaxNestingDepth: 3, MaxVMsPerParent: 10, MaxContainersPerVM: 50,
		MaxCPUPerVM: 16, MaxMemoryPerVM: 32768, MaxDiskPerVM: 500,
		DefaultNetworkType: "bridge", DefaultVolumeType: "local", SnapshotRetentionDays: 30,
		EnableSecurityHardening: true, EnableNetworkIsolation: true,
	}
}

// UnmarshalJSON fills in the defaults.
func (p *Policy) UnmarshalJSON(data []byte) error {
	type plain Policy
	*p = DefaultPolicy()
	return json.Unmarshal(data, (*plain)(p))
}
