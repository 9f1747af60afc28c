package provision

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"davit.dev/davit/internal/testkit"
)

func newVMHost(t *testing.T, images ...string) *host {
	h := newHost(t, "one", "containerd", "libvirt")
	h.addImage(images[0], os.Getenv("DAVIT_GUEST_IMAGE"))
	for _, name := range images[1:] {
		h.images = append(h.images, map[string]string{"name": name, "path": h.images[1]["path"], "sha256": h.images[1]["sha256"]})
	}
	return h
}

func (s *scope) ssh(vm, command string) testkit.Result { return s.davit("ssh", vm, "--", command) }

func TestThreeTiers(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	testkit.Program(t, "nickel")
	h := newVMHost(t, "debian-12", "debian-next")
	s := site.scope(t, h)
	example, err := os.ReadFile(filepath.Join(testkit.Root(), "examples", "three-tier", "stack.ncl"))
	must(t, err)
	stack := strings.Replace(string(example), "../..", testkit.Root(), 1)
	s.write("stack.ncl", stack)
	tree := expect(t, s.davit("diff", s.dir, "--name", s.name), 1, `host one\n.*├── vm app +10\.10\.0\.\d+ \(site\)\n.*│   └── container pages .*\n.*└── container front .*8080->80/tcp`)

	expect(t, s.apply(), 0)
	page := strings.TrimSpace(expect(t, s.ssh("app", "cat /www/index.html"), 0, "^first served at"))
	h.requirePage(t, 8080, page)
	address := s.get("virtualmachines", "{.items[0].status.facts.address}")
	if !strings.Contains(tree, "vm app  "+address+" ") {
		t.Errorf("the VM is at %s, and the diff drew:\n%s", address, tree)
	}
	expect(t, s.ssh("three-tier/app", "hostname; nproc; cat /sys/block/vda/size /sys/block/vdb/size; touch /old; echo kept >/dev/vdb; sync"), 0, "^app\n1\n8388608\n2097152\n$")
	expect(t, s.ssh("app", "exit 3"), 1, "exit status 3")
	expect(t, s.ssh("nobody", "true"), 2, "has three-tier/app")
	if message := s.get("mtd", "{.items[0].status.conditions[0].message}"); !strings.Contains(message, "vm app on one: ready, running at "+address+" (emulated") {
		t.Errorf("the status does not say how the VM runs:\n%s", message)
	}

	s.object("VolumeSnapshot", "copy", "{name: copy, volume_name: pages}")
	expect(t, s.ssh("app", "echo not yet synced >/www/late"), 0)
	expect(t, s.apply(), 0)
	expect(t, h.try(`cd "$1"; tar -xf "$2"; debugfs -R 'cat late' ./*.img; rm ./*.img`, h.dir, s.get("volumesnapshot/copy", "{.status.facts.file}")), 0, "not yet synced")

	s.write("stack.ncl", strings.NewReplacer("debian-12", "debian-next", `networks = ["site"],`, `networks = ["site"], static_ip = "10.10.0.9", dns = ["10.200.0.1"], auto_start = false,`).Replace(stack))
	expect(t, s.apply(), 1, "root disk of the VM app", "--recreate")
	expect(t, s.apply("--recreate"), 0)
	expect(t, s.ssh("app", "test ! -e /old && head -n1 /dev/vdb; ip -o -4 address show eth0; cat /etc/resolv.conf"), 0, "^kept\n", `10\.10\.0\.9/24`, `nameserver 10\.200\.0\.1`)
	if again := expect(t, h.inside("front", "wget -qO- pages"), 0); strings.TrimSpace(again) != page {
		t.Errorf("the page is now %q, and was %q", again, page)
	}
	s.delete()
	h.requireClean(t)
	expect(t, h.try("ls /var/lib/davit/*/volumes /var/lib/davit/*/disks"), 0, `dv\w+\.img`, `app\.1\.qcow2`)

	blank := filepath.Join(t.TempDir(), "blank.img")
	must(t, os.WriteFile(blank, make([]byte, 1<<20), 0o644))
	h.addImage("blank", blank)
	s = site.scope(t, h)
	s.object("MultiTierDeployment", "stack", deployment("one", openNetwork, "", "{name: dud, parent_vm: one, base_image: blank, cpu: 1, memory_mb: 64, networks: [app]}", ""))
	expect(t, s.apply(), 1, "(?s)the guest does not boot.*No bootable device")
	s.delete()
	h.requireClean(t)
}

func guest(name, parent, more string) string {
	return fmt.Sprintf("{name: %s, parent_vm: %s, from_golden_image: debian, cpu: 1, %s}", name, parent, more)
}

// TestWhatNeedsAGuestKernel runs in two VMs what the hosts' kernel may lack.
func TestWhatNeedsAGuestKernel(t *testing.T) {
	if !testkit.Full() {
		return
	}
	site := newSite(t)
	h := newVMHost(t, "debian")
	s := site.scope(t, h)
	share := filepath.Join(h.dir, "share")
	h.run(t, `mkdir "$1" /run/samba /var/lib/samba /var/lib/samba/private /var/log/samba; echo from the host >"$1/old"
		printf '[global]\nserver role = standalone\nload printers = no\n[files]\npath = %s\nwritable = yes\n' "$1" >/run/smb.conf
		printf 'pass,word\npass,word\n' | smbpasswd -c /run/smb.conf -s -a root; smbd -s /run/smb.conf </dev/null >/dev/null 2>&1`, share)
	stack := func(networks, volumes, mounts, containers string) {
		s.object("MultiTierDeployment", "stack", deployment("one", "{name: app, subnet: 10.10.0.0/24}"+networks,
			fmt.Sprintf("{name: dir, type: host, path: %q, mount_path: /dir}", share)+volumes,
			guest("left", "one", "memory_mb: 768, networks: [app], static_ip: 10.10.0.5, start_order: 1, restart_policy: on_failure")+", "+
				guest("right", "one", "memory_mb: 768, networks: [app], volumes: [dir"+mounts+"]"), containers))
	}
	s.object("NestedProvisioningPolicy", "policy", "{enable_vlan_tagging: true}")
	stack("", "", "", "")
	expect(t, s.apply(), 0)
	expect(t, s.ssh("right", "cat /dir/old; getent hosts left"), 0, "from the host", `10\.10\.0\.5`)
	expect(t, s.ssh("left", `mkdir -p /export; echo from nfs >/export/old; echo '/export *(rw,fsid=0,no_root_squash,no_subtree_check)' >/etc/exports
		modprobe nfsd; mount -t nfsd nfsd /proc/fs/nfsd; exportfs -a; rpc.mountd -N3; rpc.nfsd -N3 -G10 -L10`), 0)

	pair := func(network string) string {
		return server(network+"-a", "left", "a", "networks: ["+network+"]") + ", " + server(network+"-b", "right", "b", "networks: ["+network+"]")
	}
	in := func(vm, container, command string) testkit.Result {
		return s.ssh(vm, fmt.Sprintf(`ctr tasks exec --exec-id t$$ $(ctr containers ls -q | grep -e -%s-) sh -c '%s'`, container, command))
	}
	stack(", {name: tagged, type: vlan, vlan_id: 42, subnet: 10.11.0.0/24, latency_ms: 200}",
		`, {name: nfs, type: nfs, host: 10.10.0.5, path: /, mount_path: /nfs}, {name: smb, type: cifs, host: `+h.address+`, path: files, username: root, password: "pass,word", mount_path: /smb}`,
		", nfs, smb", pair("tagged"))
	expect(t, s.apply(), 0)
	expect(t, s.ssh("right", "cat /nfs/old /smb/old; echo to nfs >/nfs/new; echo to samba >/smb/new; sync"), 0, "from nfs\nfrom the host")
	expect(t, s.ssh("left", "cat /export/new; ip -d link show type vlan"), 0, "to nfs", "802.1Q id 42")
	expect(t, h.try(`cat "$1/new"`, share), 0, "to samba")
	expect(t, in("left", "tagged-a", "wget -qO- tagged-b"), 0, "^b\n")
	var least float64
	_, err := fmt.Sscan(expect(t, s.ssh("left", `ip netns exec $(ip netns | cut -d' ' -f1) busybox ping -qc 8 $(grep -h tagged-b /var/lib/davit/*/hosts/* | head -1 | cut -d' ' -f1) | sed -n 's|.* = \([0-9.]*\)/.*|\1|p'`), 0), &least)
	t.Logf("a round trip takes %.0f ms with 200 ms each way", least)
	if err != nil || least < 320 || least > 480 {
		t.Errorf("that is not within 20%%: %v", err)
	}

	s.object("NestedProvisioningPolicy", "policy", "{require_auth_between_tiers: true}")
	stack(", {name: safe, type: overlay, subnet: 10.12.0.0/24}", "", "", pair("safe"))
	expect(t, s.apply(), 0)
	eventually(t, "the tunnel carries traffic", func() bool { return in("left", "safe-a", "timeout 10 wget -qO- safe-b").Stdout == "b\n" })
	expect(t, s.ssh("left", "wg show all transfer; bridge fdb | grep dst"), 0, `\t[1-9]\d*\t[1-9]\d*\n`, `dst 198\.1[89]\.`)

	h.run(t, `virsh destroy "$(virsh -q list --name | grep left)"`)
	eventually(t, "the VM and its container are back", func() bool {
		time.Sleep(3 * time.Second)
		return in("right", "safe-b", "timeout 10 wget -qO- safe-a").Stdout == "a\n"
	})
	s.delete()
	h.requireClean(t)
}

func TestContainerInVMInVM(t *testing.T) {
	if !testkit.Full() {
		return
	}
	site := newSite(t)
	h := newVMHost(t, "debian")
	s := site.scope(t, h)
	outer := guest("outer", "one", "memory_mb: 2048, networks: [app]")
	s.object("MultiTierDeployment", "stack", deployment("one", openNetwork, "", outer, ""))
	expect(t, s.apply(), 0)
	libvirtd := `mkdir -p /etc/libvirt; useradd -U libvirt-qemu; modprobe tun
		printf 'user="root"\ngroup="root"\nsecurity_driver="none"\ncgroup_controllers=[]\nnamespaces=[]\nstdio_handler="file"\n' >/etc/libvirt/qemu.conf
		echo 'auth_unix_rw="none"' >/etc/libvirt/libvirtd.conf; libvirtd -d`
	s.object("MultiTierDeployment", "stack", deployment("one", openNetwork, "", outer+", "+guest("inner", "outer", "memory_mb: 512, disk_gb: 4, networks: [app]"),
		`{name: deep, parent_vm: inner, image: localhost/tool, tag: "1", memory_mb: 64, environment: {RUN: "echo deep >/www/index.html; httpd -f -h /www"}}, `+server("near", "one", "near", "")))
	expect(t, s.apply("--no-wait"), 0)
	// Holding a VM gives the outer one its parent's images, and so a restart.
	eventually(t, "the outer VM has restarted", func() bool {
		return s.ssh("outer", "grep -q davit-images /sys/bus/virtio/devices/*/mount_tag").Status == 0
	})
	expect(t, s.ssh("outer", libvirtd), 0)
	eventually(t, "libvirt answers", func() bool { return !strings.Contains(s.get("mtd", "{.items[0].status}"), "libvirt does not answer") })
	expect(t, s.apply(), 0)
	expect(t, s.ssh("inner", "hostname; ctr tasks ls"), 0, "^inner\n", "-deep-.*RUNNING")
	expect(t, h.inside("near", "wget -qO- deep"), 0, "^deep\n")
	s.delete()
	h.requireClean(t)
}
