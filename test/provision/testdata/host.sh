#!/usr/bin/env bash
# Usage: host.sh DIR ADDRESS SERVICE... The first process of a test host, in new namespaces.
# What it keeps in /var is in DIR, so that starting it again is a reboot.
set -eu
dir=$1 address=$2
shift 2
umount -l /sys
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
while read -r target type options; do
	mount --mkdir -t "$type" -o "$options" "$type" "$target"
done <<<"$DAVIT_TEST_CGROUPS"
for private in /var/lib /var/log /var/cache /etc/libvirt /etc/docker /etc/cni /etc/systemd/system /opt; do
	mkdir -p "$dir$private"
	[[ ! -d $private ]] || mount --bind "$dir$private" "$private"
done
mount -t tmpfs -o mode=755 tmpfs /run
: >/run/resolv.conf
mount --bind /run/resolv.conf /etc/resolv.conf
mount --make-rshared /

until [[ -e /sys/class/net/eth0 ]]; do sleep 0.05; done
ip link set lo up
ip address add "$address/24" dev eth0
ip link set eth0 up
ip route add default via 10.200.0.1

printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >/run/containerd.toml
await() { until "$@" >/dev/null 2>&1; do sleep 0.1; done; }
for service; do
	case $service in
	containerd)
		containerd --config /run/containerd.toml >/var/log/containerd.log 2>&1 &
		await test -S /run/containerd/containerd.sock
		;;
	docker)
		dockerd >/var/log/docker.log 2>&1 &
		await docker version
		;;
	podman)
		cp -r /etc/containers /run/etc-containers
		cat >/run/etc-containers/containers.conf <<-END
			[containers]
			default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
			[engine]
			runtime = "runc"
			cgroup_manager = "cgroupfs"
			events_logger = "file"
			lock_type = "file"
		END
		mount --bind /run/etc-containers /etc/containers
		;;
	sudo)
		{ cat /etc/passwd; echo 'deploy:*:1500:1500::/:/bin/sh'; } >/run/passwd
		mount --bind /run/passwd /etc/passwd
		mount -t tmpfs -o mode=750 tmpfs /etc/sudoers.d
		echo 'deploy ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/deploy
		;;
	libvirt)
		cat >/etc/libvirt/qemu.conf <<-END
			security_driver = "none"
			cgroup_controllers = []
			namespaces = []
			remember_owner = 0
			stdio_handler = "file"
		END
		printf 'auth_unix_rw = "none"\nauth_unix_ro = "none"\n' >/etc/libvirt/libvirtd.conf
		# Emulation everywhere, so that every machine tests the same thing.
		mount --mkdir -t tmpfs -o mode=755 tmpfs /run/dev
		cp -ax /dev/. /run/dev
		rm -f /run/dev/kvm
		mount --bind /dev/pts /run/dev/pts
		mount --rbind /run/dev /dev
		libvirtd >/var/log/libvirtd.log 2>&1 &
		await test -S /run/libvirt/libvirt-sock
		;;
	esac
done

mkdir /run/sshd
/usr/sbin/sshd -f /dev/null -h "$dir/host_key" -E /var/log/sshd.log \
	-o "AuthorizedKeysFile=$dir/authorized_keys" -o StrictModes=no -o PasswordAuthentication=no -o UsePAM=no \
	-o "SetEnv=HOME=/var/lib ftp_proxy=of-the-host"
echo up
while :; do sleep 1000 & wait; done
