package provision

// These tests run inside guests what the hosts' kernel may lack.

import (
	"fmt"
	"path/filepath"
	"testing"

	"davit.dev/davit/internal/testkit"
)

// inside runs a command in a container of a VM.
func (s *scope) inside(vm, container, command string) testkit.Result {
	return s.ssh(vm, fmt.Sprintf(`ctr tasks exec --exec-id t$$ $(ctr containers ls -q | grep -e -%s-) sh -c '%s'`, container, command))
}

func TestServersVolumesAndLatency(t *testing.T) {
	if !testkit.Full() {
		return
	}
	site := newSite(t)
	h := newVMHost(t, "debian")
	s := site.scope(t, h)
	share := filepath.Join(h.dir, "share")
	h.run(t, `mkdir -p "$1" /run/samba /var/lib/samba/private /var/log/samba /var/cache/samba; chown libvirt-qemu "$1"; echo from the host >"$1/old"
		printf '[global]\nserver role = standalone\nload printers = no\n[files]\npath = %s\nwritable = yes\n' "$1" >/run/smb.conf
		printf 'pass,word\npass,word\n' | smbpasswd -c /run/smb.conf -s -a root; smbd -s /run/smb.conf </dev/null >/dev/null 2>&1
		nft 'add table bridge tags; add chain bridge tags in { type filter hook prerouting priority 0; }; add rule bridge tags in vlan id 42 counter'`, share)
	stack := func(networks, volumes, mounts, containers string) {
		s.object("MultiTierDeployment", "stack", deployment("one", "{name: app, subnet: 10.10.0.0/24}"+networks,
			fmt.Sprintf("{name: dir, type: host, path: %q, mount_path: /dir}", share)+volumes,
			guest("vm", "one", "memory_mb: 768, networks: [app], static_ip: 10.10.0.5, volumes: [dir"+mounts+"]"), containers))
	}
	s.object("NestedProvisioningPolicy", "policy", "{enable_vlan_tagging: true}")
	stack("", "", "", "")
	expect(t, s.apply(), 0)
	expect(t, s.ssh("vm", "cat /dir/old"), 0, "from the host")
	expect(t, s.ssh("vm", `mkdir -p /export; echo from nfs >/export/old; echo '/export *(rw,fsid=0,no_root_squash,no_subtree_check)' >/etc/exports
		modprobe nfsd; mount -t nfsd nfsd /proc/fs/nfsd; exportfs -a; rpc.mountd -N3 >/dev/null 2>&1; rpc.nfsd -N3 -G10 -L10`), 0)

	stack(", {name: tagged, type: vlan, vlan_id: 42, subnet: 10.11.0.0/24, latency_ms: 200, bandwidth_limit_mbps: 50}",
		`, {name: nfs, type: nfs, host: 10.10.0.5, path: /, mount_path: /nfs}, {name: smb, type: cifs, host: `+h.address+`, path: files, username: root, password: "pass,word", mount_path: /smb}`,
		", nfs, smb", `{name: slow, parent_vm: vm, image: localhost/tool, tag: "1", memory_mb: 64, networks: [tagged], environment: {RUN: sleep 1d}}`)
	expect(t, s.apply(), 0)
	expect(t, s.ssh("vm", "cat /nfs/old /smb/old; echo to nfs >/nfs/new; echo to samba >/smb/new; sync; cat /export/new"), 0, "from nfs\nfrom the host\nto nfs")
	expect(t, h.try(`cat "$1/new"`, share), 0, "to samba")
	var least float64
	_, err := fmt.Sscan(expect(t, s.ssh("vm", `busybox ping -qc 8 $(grep -h slow /var/lib/davit/*/hosts/* | head -1 | cut -d' ' -f1) | sed -n 's|.* = \([0-9.]*\)/.*|\1|p'`), 0), &least)
	t.Logf("a packet is delayed by %.0f ms, with latency_ms at 200", least)
	if err != nil || least < 160 || least > 240 {
		t.Errorf("that is not within 20%%: %v", err)
	}
	expect(t, h.try("nft list table bridge tags"), 0, "vlan id 42 counter packets [1-9]")
	s.delete()
	h.requireClean(t)
}

func TestNetworksBetweenGuests(t *testing.T) {
	if !testkit.Full() {
		return
	}
	site := newSite(t)
	h := newVMHost(t, "debian")
	s := site.scope(t, h)
	stack := func(network string) {
		s.object("MultiTierDeployment", "stack", deployment("one", "{name: app, subnet: 10.10.0.0/24}, {name: span, "+network+"}", "",
			guest("left", "one", "memory_mb: 512, networks: [app]")+", "+guest("right", "one", "memory_mb: 512, networks: [app]"),
			server("a", "left", "a", "networks: [span]")+", "+server("b", "right", "b", "networks: [span]")))
	}
	s.object("NestedProvisioningPolicy", "policy", "{require_auth_between_tiers: true}")
	stack("type: overlay, subnet: 10.12.0.0/24")
	expect(t, s.apply(), 0)
	expect(t, s.inside("left", "a", "timeout 60 wget -qO- b"), 0, "^b\n")
	expect(t, s.ssh("left", "wg show all transfer; bridge fdb | grep dst"), 0, `\t[1-9]\d*\t[1-9]\d*\n`, `dst 198\.1[89]\.`)

	s.object("NestedProvisioningPolicy", "policy", "{enable_vlan_tagging: true}")
	stack("type: vlan, vlan_id: 42, subnet: 10.11.0.0/24")
	expect(t, s.apply(), 0)
	expect(t, s.inside("left", "a", "timeout 60 wget -qO- b"), 0, "^b\n")
	expect(t, s.ssh("left", "ip -d link show type vlan"), 0, "802.1Q id 42")
	s.delete()
	h.requireClean(t)
}
