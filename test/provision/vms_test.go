package provision

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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

	expect(t, s.ssh("app", "sshd -T"), 0, "passwordauthentication no", "kbdinteractiveauthentication no")
	shell := exec.Command("script", "-qec", fmt.Sprintf("%s ssh app --kubeconfig %s -n %s", testkit.Davit(t), s.kubeconfig, s.name), "/dev/null")
	shell.Stdin = strings.NewReader("echo $(tty) on $(hostname); exit\n")
	expect(t, testkit.Finish(t, shell), 0, `/dev/pts/\d+ on app`)

	h.run(t, "echo 1 >/proc/sys/net/ipv6/conf/all/forwarding")
	s.object("NestedProvisioningPolicy", "policy", "{enable_ipv6: true}")
	s.object("NetworkPolicy", "note", "{name: note, action: log, destination: pages}")
	const onSix = `tool & {name = "%s", parent_vm = "%s", networks = ["six"], environment.RUN = "echo %[1]s >/www/index.html; httpd -f -h /www"},`
	s.write("stack.ncl", strings.NewReplacer(
		"debian-12", "debian-next",
		`networks = ["site"],`, `networks = ["site", "six"], static_ip = "10.10.0.9", dns = ["10.200.0.1"],`,
		"allow_inbound = true }", `allow_inbound = true }, { name = "six", subnet = "fd00:10::/64" }`,
		`mount_path = "/www"`, `mount_path = "/www", iops = 500, throughput_mbps = 80`,
		"containers = [", "containers = ["+fmt.Sprintf(onSix, "within", "app")+fmt.Sprintf(onSix, "beside", "one"),
	).Replace(stack))
	expect(t, s.apply(), 1, "root disk of the VM app", "--recreate")
	expect(t, s.apply("--recreate"), 0)
	expect(t, s.ssh("app", "test ! -e /old && head -n1 /dev/vdb; ip -o -4 address show eth0; cat /etc/resolv.conf"), 0, "^kept\n", `10\.10\.0\.9/24`, `nameserver 10\.200\.0\.1`)
	if again := expect(t, h.inside("front", "wget -qO- pages"), 0); strings.TrimSpace(again) != page {
		t.Errorf("the page is now %q, and was %q", again, page)
	}
	reaches(t, h, "beside", "within", true)
	expect(t, s.inside("app", "within", "timeout 60 wget -qO- beside"), 0, "^beside\n")
	expect(t, s.ssh("app", "cat /proc/sys/net/bridge/bridge-nf-call-iptables; dmesg"), 0, "^0\n", "davit note: .*DPT=80")
	expect(t, h.try(`virsh blkdeviotune "$(virsh list --name)" vdc`), 0, "total_bytes_sec *: 10000000\n", "total_iops_sec *: 500\n")
	s.delete()
	h.requireClean(t)
	expect(t, h.try("ls /var/lib/davit/*/volumes /var/lib/davit/*/disks"), 0, `dv\w+\.img`, `app\.1\.qcow2`)
}

// TestGuestsThatDoNotBoot covers what happens outside a VM, which a blank disk shows as well as any.
func TestGuestsThatDoNotBoot(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	h := newHost(t, "one", "libvirt")
	blank := filepath.Join(t.TempDir(), "blank.img")
	must(t, os.WriteFile(blank, make([]byte, 1<<20), 0o644))
	h.addImage("blank", blank)
	h.run(t, "mkdir /var/lib/foreign; ip link add lan up type bridge; ip address add 10.50.0.1/24 dev lan")
	s := site.scope(t, h)
	stack := func(path, fields string) {
		const small = "base_image: blank, cpu: 1, memory_mb: 64, "
		s.object("MultiTierDeployment", "stack", deployment("one", openNetwork+", {name: lan, type: host, subnet: 10.50.0.0/24}",
			"{name: dir, type: host, mount_path: /dir, path: "+path+"}",
			"{name: dud, parent_vm: one, "+small+"networks: [app, lan], static_ip: 10.50.0.5, volumes: [dir], start_order: 1, "+fields+"}, "+
				"{name: next, parent_vm: one, "+small+"networks: [app], start_order: 2}, "+
				"{name: inner, parent_vm: dud, "+small+"networks: [app], extra_disks: [{size_gb: 3}]}", ""))
	}
	stack("/var/lib/foreign", "")
	expect(t, s.apply(), 1, "QEMU runs as the user .* may not write /var/lib/foreign")
	stack("/var/lib/made", "restart_policy: on_failure")
	expect(t, s.apply(), 1, "(?s)the guest does not boot.*No bootable device")
	s.awaitCondition("virtualmachines", "^Waiting: waiting for vm dud")
	domain := h.run(t, "virsh list --all --name")
	if !strings.HasSuffix(domain, "-dud") || strings.Contains(domain, "next") {
		t.Fatalf("the domains are %q, and only the first in start_order should be", domain)
	}
	expect(t, h.try(`virsh domblkinfo "$1" vdb; ls /sys/class/net/lan/brif`, domain), 0, `Capacity: +3221225472\n`, `\ndp\w+\n`)

	h.run(t, `virsh destroy "$1"`, domain)
	eventually(t, "a pulled plug is a failure", func() bool { return h.run(t, `virsh domstate "$1"`, domain) == "running" })

	// The memory that a parent saved is of no use to a VM that has changed.
	h.run(t, `virsh managedsave "$1"`, domain)
	stack("/var/lib/made", "extra_disks: [{size_gb: 1}]")
	expect(t, s.apply("--no-wait"), 0)
	eventually(t, "it runs as it now is", func() bool {
		return h.try(`virsh domstate "$1" | grep running && virsh domblklist "$1" | grep dud.1.qcow2`, domain).Status == 0
	})
	s.delete()
	h.requireClean(t)
}

func guest(name, parent, more string) string {
	return fmt.Sprintf("{name: %s, parent_vm: %s, from_golden_image: debian, cpu: 1, %s}", name, parent, more)
}

func TestContainerInVMInVM(t *testing.T) {
	if !testkit.Full() {
		return
	}
	site := newSite(t)
	h := newVMHost(t, "debian")
	s := site.scope(t, h)
	outer := guest("outer", "one", "memory_mb: 2048, networks: [app]")
	expect(t, s.apply(), 0)
	s.object("MultiTierDeployment", "stack", deployment("one", openNetwork, "", outer, ""))
	s.applyAndTime(h)
	libvirtd := `mkdir -p /etc/libvirt /var/log/libvirt; useradd -U libvirt-qemu; modprobe -a tun kvm_amd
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
	if status := s.get("mtd", "{.items[0].status}"); !regexp.MustCompile(`vm inner on outer: ready, running at \S+ \(KVM\)`).MatchString(status) {
		t.Errorf("nested_virt did not give the outer VM KVM:\n%s", status)
	}
	expect(t, s.ssh("inner", "hostname; ctr tasks ls"), 0, "^inner\n", "-deep-.*RUNNING")
	expect(t, h.inside("near", "wget -qO- deep"), 0, "^deep\n")
	s.delete()
	h.requireClean(t)
}
