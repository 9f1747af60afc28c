package provision

import (
	"cmp"
	"encoding/json"
)

// Deployment is the spec of a MultiTierDeployment.
type Deployment struct {
	Name                string      `json:"name"`
	Version             string      `json:"version"`
	Description         string      `json:"description,omitempty"`
	Networks            []Network   `json:"networks"`
	Volumes             []Volume    `json:"volumes"`
	ParentVMs           []string    `json:"parent_vms"`
	NestedVMs           []VM        `json:"nested_vms"`
	Containers          []Container `json:"containers"`
	Replicas            int         `json:"replicas"`
	Strategy            string      `json:"strategy"`
	HealthCheckInterval int         `json:"health_check_interval"`
}

// UnmarshalJSON fills in the defaults.
func (d *Deployment) UnmarshalJSON(data []byte) error {
	type plain Deployment
	*d = Deployment{Version: "1.0.0", Replicas: 1, Strategy: "rolling", HealthCheckInterval: 30}
	return json.Unmarshal(data, (*plain)(d))
}

// Volume is storage for VMs and containers.
type Volume struct {
	Name           string `json:"name"`
	Description    string `json:"description,omitempty"`
	Type           string `json:"type"`
	SizeGB         int    `json:"size_gb,omitempty"`
	MountPath      string `json:"mount_path"`
	Readonly       bool   `json:"readonly"`
	MountMode      string `json:"mount_mode"`
	Host           string `json:"host,omitempty"`
	Path           string `json:"path,omitempty"`
	Username       string `json:"username,omitempty"`
	Password       string `json:"password,omitempty"`
	PasswordSecret string `json:"password_secret,omitempty"`
	Bucket         string `json:"bucket,omitempty"`
	Provider       string `json:"provider"`
	Region         string `json:"region,omitempty"`
	IOPS           int    `json:"iops,omitempty"`
	ThroughputMbps int    `json:"throughput_mbps,omitempty"`
	FromSnapshot   string `json:"from_snapshot,omitempty"`
}

// UnmarshalJSON fills in the defaults.
func (v *Volume) UnmarshalJSON(data []byte) error {
	type plain Volume
	*v = Volume{Type: "local", MountMode: "755", Provider: "aws"}
	return json.Unmarshal(data, (*plain)(v))
}

// Network joins VMs and containers.
type Network struct {
	Name               string              `json:"name"`
	Description        string              `json:"description,omitempty"`
	Type               string              `json:"type"`
	VLANID             int                 `json:"vlan_id,omitempty"`
	Subnet             string              `json:"subnet"`
	Gateway            string              `json:"gateway,omitempty"`
	DNSServers         []string            `json:"dns_servers,omitempty"`
	MTU                int                 `json:"mtu"`
	DHCPEnabled        bool                `json:"dhcp_enabled"`
	DHCPStart          string              `json:"dhcp_start,omitempty"`
	DHCPEnd            string              `json:"dhcp_end,omitempty"`
	AllowOutbound      bool                `json:"allow_outbound"`
	AllowInbound       bool                `json:"allow_inbound"`
	Rules              []map[string]string `json:"rules,omitempty"`
	BandwidthLimitMbps int                 `json:"bandwidth_limit_mbps,omitempty"`
	LatencyMS          int                 `json:"latency_ms,omitempty"`
}

// UnmarshalJSON fills in the defaults.
func (n *Network) UnmarshalJSON(data []byte) error {
	type plain Network
	*n = Network{Type: "bridge", MTU: 1500, DHCPEnabled: true, AllowOutbound: true}
	return json.Unmarshal(data, (*plain)(n))
}

// VM is a virtual machine on a host or in another VM.
type VM struct {
	Name            string   `json:"name"`
	Description     string   `json:"description,omitempty"`
	ParentVM        string   `json:"parent_vm"`
	CPU             int      `json:"cpu"`
	MemoryMB        int      `json:"memory_mb"`
	DiskGB          int      `json:"disk_gb"`
	NestedVirt      bool     `json:"nested_virt"`
	BaseImage       string   `json:"base_image"`
	FromGoldenImage string   `json:"from_golden_image,omitempty"`
	Networks        []string `json:"networks"`
	StaticIP        string   `json:"static_ip,omitempty"`
	DNS             []string `json:"dns,omitempty"`
	Volumes         []string `json:"volumes,omitempty"`
	ExtraDisks      []Disk   `json:"extra_disks,omitempty"`
	AutoStart       bool     `json:"auto_start"`
	StartOrder      int      `json:"start_order"`
	RestartPolicy   string   `json:"restart_policy"`
}

// DefaultBaseImage is the base_image of a VM that names none.
const DefaultBaseImage = "ubuntu-22.04"

// UnmarshalJSON fills in the defaults.
func (v *VM) UnmarshalJSON(data []byte) error {
	type plain VM
	*v = VM{CPU: 2, MemoryMB: 2048, DiskGB: 20, NestedVirt: true, BaseImage: DefaultBaseImage, StartOrder: 100, RestartPolicy: "always"}
	return json.Unmarshal(data, (*plain)(v))
}

// Image is the name of the image behind the root disk.
func (v VM) Image() string { return cmp.Or(v.FromGoldenImage, v.BaseImage) }

// Disk is one of a VM's extra disks.
type Disk struct {
	// ID tells the disk from the others. Without one, it is the position counted from 1.
	ID     int `json:"id,omitempty"`
	SizeGB int `json:"size_gb"`
}

// Container runs on a host or in a VM.
type Container struct {
	Name          string            `json:"name"`
	Image         string            `json:"image"`
	Tag           string            `json:"tag"`
	ParentVM      string            `json:"parent_vm"`
	Runtime       string            `json:"runtime"`
	CPUMillicores int               `json:"cpu_millicores"`
	MemoryMB      int               `json:"memory_mb"`
	DiskGB        int               `json:"disk_gb"`
	Networks      []string          `json:"networks,omitempty"`
	ExposePorts   []Port            `json:"expose_ports,omitempty"`
	Environment   map[string]string `json:"environment,omitempty"`
	Volumes       []Mount           `json:"volumes,omitempty"`
	Tmpfs         int               `json:"tmpfs,omitempty"`
	AutoStart     bool              `json:"auto_start"`
	RestartPolicy string            `json:"restart_policy"`
	HealthCheck   *HealthCheck      `json:"health_check,omitempty"`
}

// DefaultContainerDiskGB is the disk_gb of a container that names none.
const DefaultContainerDiskGB = 10

// UnmarshalJSON fills in the defaults.
func (c *Container) UnmarshalJSON(data []byte) error {
	type plain Container
	*c = Container{
		Tag: "latest", Runtime: "containerd", RestartPolicy: "unless_stopped",
		CPUMillicores: 1000, MemoryMB: 512, DiskGB: DefaultContainerDiskGB,
	}
	return json.Unmarshal(data, (*plain)(c))
}

// LimitsDisk reports whether the user asked for a disk limit. The default one is not enforced.
func (c *Container) LimitsDisk() bool { return c.DiskGB != DefaultContainerDiskGB }

// Port publishes a container's port on its parent.
type Port struct {
	Container int `json:"container"`
	// Host is the parent's port, or 0 for the same number.
	Host int `json:"host,omitempty"`
	// UDP is 1 for UDP and 0 for TCP, as every value of a port is a number.
	UDP int `json:"udp,omitempty"`
}

// Published is the port on the parent.
func (p Port) Published() int { return cmp.Or(p.Host, p.Container) }

// Protocol is "tcp" or "udp".
func (p Port) Protocol() string {
	if p.UDP == 1 {
		return "udp"
	}
	return "tcp"
}

// Mount puts a volume in a container.
type Mount struct {
	Name      string `json:"name"`
	MountPath string `json:"mount_path,omitempty"`
	Readonly  string `json:"readonly,omitempty"`
}

// HealthCheck is a command, a TCP port or an HTTP path. Every value is a string.
type HealthCheck struct {
	Command     string `json:"command,omitempty"`
	Port        string `json:"port,omitempty"`
	Path        string `json:"path,omitempty"`
	Interval    string `json:"interval,omitempty"`
	Timeout     string `json:"timeout,omitempty"`
	Retries     string `json:"retries,omitempty"`
	StartPeriod string `json:"start_period,omitempty"`
}
