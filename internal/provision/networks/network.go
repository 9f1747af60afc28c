// Package networks makes bridges, overlays and firewalls on a parent.
package networks

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"davit.dev/davit/api/provision"
	"davit.dev/davit/internal/provision/driver"
	"davit.dev/davit/internal/provision/hosts"
	"davit.dev/davit/internal/provision/shell"
	"davit.dev/davit/internal/topology"
)

//go:embed network.sh
var networkScript string

// Segments is the driver of Network objects.
type Segments struct{}

// Ensure implements driver.Driver.
func (Segments) Ensure(ctx context.Context, job *driver.Job) (driver.Report, error) {
	segment := job.Network
	address := netip.PrefixFrom(segment.Address, segment.Subnet.Bits())
	if segment.Routed {
		address = netip.PrefixFrom(segment.Address, segment.Address.BitLen())
	}
	vars := shell.Vars{
		"type":       segment.Type,
		"subnet":     segment.Subnet,
		"ipv6":       segment.Subnet.Addr().Is6(),
		"address":    address,
		"mac":        segment.MAC,
		"mtu":        segment.MTU,
		"routed":     segment.Routed,
		"members":    shell.Lines(segment.Members),
		"neighbours": shell.Lines(segment.Neighbours),
		// These stay empty where the segment has no link to other parents.
		"vlan": "", "uplink": "", "vni": "", "private": "",
	}
	if segment.VLANID != 0 {
		vars["vlan"] = segment.VLANID
		if len(job.Parent.VMs) == 0 {
			vars["uplink"] = job.Host.VLANInterface
		}
	}
	var missing []string
	if len(segment.Peers) > 0 {
		var err error
		if missing, err = overlay(ctx, job, vars); err != nil {
			return driver.Report{}, err
		}
	}
	vars["config"] = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, vars)))
	vars["dnsmasq"] = dnsmasqConfig(job.Child)
	facts, err := shell.For(job.Child, networkScript, vars).AtBoot("ensure").Run(ctx, job.Machine, "ensure")
	report := driver.Report{Reason: driver.Ready, Message: fmt.Sprintf("%s %s", segment.Type, segment.Subnet), Facts: facts}
	if len(missing) > 0 {
		// A peer that is away must not hold up the members here.
		report.Message, report.Again = report.Message+"; not yet joined to "+strings.Join(missing, ", "), time.Second
	}
	return report, err
}

// overlay adds the variables of a VXLAN device, and names the peers that it cannot have yet.
func overlay(ctx context.Context, job *driver.Job, vars shell.Vars) (missing []string, err error) {
	number := numberOf(job.ID)
	tunnelPort := uint16(topology.FirstTunnelPort + number%topology.TunnelPorts)
	vars["vni"], vars["vxlan_port"] = 1+number%(1<<24-1), topology.VXLANPort
	if job.Network.Tunnel {
		vars["private"], vars["tunnel_port"], vars["vxlan_port"] = tunnelAddress(job.ID, job.Parent), tunnelPort, topology.TunnelVXLANPort
	}
	var peers []string
	for _, peer := range job.Network.Peers {
		address, err := endpoint(ctx, job, peer.Route)
		if err != nil {
			return nil, err
		}
		if !job.Network.Tunnel {
			peers = append(peers, address.String())
			continue
		}
		if facts, _ := job.Cluster.Facts(ctx, provision.Ref{Kind: provision.KindNetwork, Name: peer.Segment}); facts["public_key"] != "" {
			peers = append(peers, fmt.Sprint(tunnelAddress(job.ID, peer.Route), " ", netip.AddrPortFrom(address, tunnelPort), " ", facts["public_key"]))
		} else {
			missing = append(missing, peer.Route.Machine())
		}
	}
	vars["peers"] = peers
	return missing, nil
}

func endpoint(ctx context.Context, job *driver.Job, route provision.Route) (netip.Addr, error) {
	if len(route.VMs) > 0 {
		return route.VMs[len(route.VMs)-1].Address, nil
	}
	host, err := job.Cluster.Host(ctx, route.Host)
	if err != nil {
		return netip.Addr{}, err
	}
	addresses, err := lookUp(ctx, host, "ip4")
	if err != nil {
		return netip.Addr{}, fmt.Errorf("the overlay %s needs an IPv4 address: %w", job.Name, err)
	}
	return addresses[0], nil
}

// lookUp finds the addresses at which other hosts reach a host, in the family "ip4" or "ip".
func lookUp(ctx context.Context, host hosts.Host, family string) ([]netip.Addr, error) {
	name := host.Address
	if name == "" && host.SSH == nil {
		return nil, shell.Refuse("the Host %s has no address", host.Name)
	} else if name == "" {
		name = host.SSH.Address
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, family, name)
	if err != nil {
		return nil, fmt.Errorf("the Host %s: %w", host.Name, err)
	}
	for i, address := range addresses {
		addresses[i] = address.Unmap().WithZone("")
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return addresses, nil
}

func numberOf(text string) uint32 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint32(sum[:])
}

// tunnelAddress lies in 198.18.0.0/15, which no real network uses.
func tunnelAddress(bridge string, route provision.Route) netip.Addr {
	number := numberOf(bridge + route.Machine())
	return netip.AddrFrom4([4]byte{198, 18 + byte(number>>16&1), byte(number >> 8), byte(number)})
}

// dnsmasqConfig has it answer known MAC addresses alone, so it never takes over another server's clients.
func dnsmasqConfig(child *provision.Child) []string {
	server := child.Network.Dnsmasq
	if server == nil {
		return nil
	}
	lines := []string{
		"interface=" + child.ID, "except-interface=lo", "bind-dynamic", "no-hosts", "domain-needed", "leasefile-ro", "no-ping",
		"addn-hosts=" + path.Join(topology.StateDir, child.Owner, "hosts", server.Hosts),
	}
	if !server.Forward {
		lines = append(lines, "no-resolv")
	}
	if len(server.Leases) > 0 {
		subnet := child.Network.Subnet
		lines = append(lines, fmt.Sprintf("dhcp-range=%s,static,%s", subnet.Addr(), net.IP(net.CIDRMask(subnet.Bits(), 32))),
			fmt.Sprintf("dhcp-option=option:mtu,%d", child.Network.MTU))
	}
	for i, lease := range server.Leases {
		router := ""
		if lease.Gateway.IsValid() {
			router = "," + lease.Gateway.String()
		}
		servers := slices.DeleteFunc(slices.Clone(lease.DNS), func(server string) bool { return strings.Contains(server, ":") })
		lines = append(lines,
			fmt.Sprintf("dhcp-host=%s,set:vm%d,%s,infinite", lease.MAC, i, lease.Address),
			fmt.Sprintf("dhcp-option=tag:vm%d,option:router%s", i, router),
			fmt.Sprintf("dhcp-option=tag:vm%d,option:dns-server,%s", i, cmp.Or(strings.Join(servers, ","), "0.0.0.0")))
	}
	return lines
}

// Remove implements driver.Driver.
func (Segments) Remove(ctx context.Context, job *driver.Job) error {
	subnet := job.Network.Subnet
	vars := shell.Vars{"subnet": subnet, "ipv6": subnet.Addr().Is6(), "routed": job.Network.Routed}
	_, err := shell.For(job.Child, networkScript, vars).Run(ctx, job.Machine, "remove")
	return err
}
