# The parents' programs, and a guest image. Tests start the daemons themselves, in
# namespaces of their own, so the packages must not start any here.
[[ -e /usr/sbin/policy-rc.d ]] || {
	printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
	chmod +x /usr/sbin/policy-rc.d
	remove_policy=1
}
debian openssh-server sudo iproute2 nftables iptables dnsmasq-base e2fsprogs busybox-static \
	libvirt-daemon-system libvirt-clients qemu-system-x86 qemu-utils \
	containerd runc podman docker.io rclone fuse3 samba \
	mmdebstrap syslinux syslinux-common mtools fdisk cpio kmod
[[ -z ${remove_policy:-} ]] || rm /usr/sbin/policy-rc.d

# Debian's rclone mounts buckets. This later one serves them.
export DAVIT_S3_SERVER=$TOOLS/s3/bin/rclone
[[ -x $DAVIT_S3_SERVER ]] || micromamba create -qy -p "$TOOLS/s3" -c conda-forge rclone=1.73.3

export DAVIT_GUEST_IMAGE=$TOOLS/guest/$(cat test/provision/guest/* | sha256sum | cut -c-12).qcow2
[[ -e $DAVIT_GUEST_IMAGE ]] || nice -n 19 test/provision/guest/build "$DAVIT_GUEST_IMAGE"
