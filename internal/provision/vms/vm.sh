# A VM's files are in $home. Its extra disks are apart, so that they outlive it.
home=$dir/vms/$name
disks=$dir/disks

# image_size FILE sets $size and $format.
image_size() {
	info=$(qemu-img info --force-share "$1")
	format=${info#*file format: }
	format=${format%%"$newline"*}
	size=${info#*virtual size: *(}
	size=${size%% *}
}

# inspect NAME SHA256 PATH URL... does all that can fail before a running VM is stopped.
inspect() {
	need qemu-img
	if [ -n "$in_vm" ]; then
		own_dir "$state/images"
		mounted "$state/images" || mount -t 9p -o trans=virtio,version=9p2000.L,ro,msize=512000 davit-images "$state/images" ||
			fail "$machine cannot read its parent's images: it needs 9p in its kernel"
	fi
	first_line "$home/image"
	if [ -e "$home/root.qcow2" ] && [ "$line" = "$image" ]; then
		image_size "$home/root.qcow2"
		[ "$size" -le "$bytes" ] || refuse "disk_gb: the root disk of $name has $((size >> 30)) GiB, and is never shrunk"
	else
		[ ! -e "$home/root.qcow2" ] || [ -n "$recreate" ] ||
			refuse "the root disk of $name is of the image $line; apply with --recreate to replace it with one of $image"
		[ -n "$sha256" ] || refuse "the Host $host has no image named $image"
		fetch_image "$image" "$sha256" "$path" "$url"
		image_size "$state/images/$sha256.img"
		[ "$size" -le "$bytes" ] || refuse "disk_gb: the image $image needs $(((size - 1 >> 30) + 1)) GiB"
	fi
	[ $# = 0 ] || share_images "$@"
	[ -z "$shares" ] || share_directories
	for disk in $extra_disks; do
		[ -e "$disks/$name.${disk%:*}.qcow2" ] || continue
		image_size "$disks/$name.${disk%:*}.qcow2"
		[ "$size" -le "${disk#*:}" ] || refuse "extra_disks: disk ${disk%:*} of $name has $((size >> 30)) GiB, and is never shrunk"
	done
}

# libvirt hands QEMU's user its disks, but not the directories that it shares.
share_images() {
	while [ $# -gt 0 ]; do
		fetch_image "$1" "$2" "$3" "$4"
		shift 4
	done
	[ -n "$in_vm" ] || { chgrp "${qemu_user#*:}" "$state/images"; chmod 751 "$state/images"; }
}

share_directories() {
	[ "${qemu_user%:*}" != 0 ] || return 0
	need setpriv
	while read -r volume access directory; do
		! holds "$dir/volumes/$volume.made" "$directory" || chown "$qemu_user" "$directory"
		setpriv --reuid "${qemu_user%:*}" --regid "${qemu_user#*:}" --init-groups \
			sh -c '[ -r "$1" ] && [ -x "$1" ] && { [ "$2" = read ] || [ -w "$1" ]; }' - "$directory" "$access" ||
			refuse "QEMU runs as the user ${qemu_user%:*} on $machine, who may not $access $directory for the VM $name"
	done <<-END
		$shares
	END
}

# explain_silence says why libvirt's socket cannot be opened, unless it is there.
explain_silence() {
	have libvirtd || have virtqemud || refuse "$machine lacks the program libvirtd"
	[ -S /run/libvirt/virtqemud-sock ] || [ -S /run/libvirt/libvirt-sock ] || postpone "libvirt does not answer on $machine yet"
}

# make_disk FILE BYTES OPTION...
make_disk() {
	file=$1 wanted=$2
	shift 2
	if [ -e "$file" ]; then
		image_size "$file"
		[ "$size" -ge "$wanted" ] || qemu-img resize -q "$file" "$wanted"
	else
		(umask 077 && qemu-img create -q -f qcow2 "$@" "$file.new" "$wanted")
		mv "$file.new" "$file"
	fi
}

# prepare runs while the VM is off.
prepare() {
	own_dir "$home"
	if holds "$home/image" "$image" && [ -e "$home/root.qcow2" ]; then
		make_disk "$home/root.qcow2" "$bytes"
	else
		[ ! -e "$home/root.qcow2" ] || [ -n "$recreate" ] || refuse "the root disk of $name is of another image"
		rm -f "$home/root.qcow2"
		store "$home/image" "$image"
		image_size "$state/images/$sha256.img"
		make_disk "$home/root.qcow2" "$bytes" -F "$format" -b "$state/images/$sha256.img"
	fi
	for disk in $extra_disks; do
		own_dir "$disks"
		make_disk "$disks/$name.${disk%:*}.qcow2" "${disk#*:}"
	done
	rm -f "$home/seed.iso"
	(umask 077 && printf %s "$seed" | base64 -d >"$home/seed.iso")
}

before_start() {
	[ -e "$run/davit_$owner.seen" ] || fail "the firewall of $machine is not loaded yet"
	for volume in $writable; do
		[ -n "$in_vm" ] || [ -z "$(losetup -j "$dir/volumes/$volume.img" 2>/dev/null)" ] || fail "$machine still has a disk of $name mounted"
	done
	rm -f "$home/console.log"
}

# find_bridge is for a host network: the bridge that has the parent's address in $subnet.
find_bridge() {
	device=$(ip -o address show to "$subnet" | { read -r _ device _ && echo "$device"; }) || :
	[ -d "/sys/class/net/$device/bridge" ] || refuse "a VM can join a host network only through a bridge, and $machine has none in $subnet"
	echo "bridge=$device"
}

# tend mends the links of a running VM.
tend() {
	while read -r port bridge mbps ms; do
		[ -e "/sys/class/net/$bridge/brif/$port" ] || ip link set "$port" master "$bridge" up
		shape "$port" "$mbps" "$ms"
	done <<-END
		$links
	END
	[ -z "$auto_start" ] || start_at_boot
}

console() { tail -n 40 "$home/console.log" 2>/dev/null | tr -d '\r' | sed 's/^/console=/'; }

made() { [ ! -e "$home" ] || echo made=1; }

remove() {
	rm -rf "$home"
	[ -z "$delete_data" ] || rm -f "$disks/$name".*.qcow2
	drop_empty
}
