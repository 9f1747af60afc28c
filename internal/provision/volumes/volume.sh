# A local volume is an ext4 image labelled $id on the host, and a link to its device in a VM.
# A disk is the same, but blank.
files=$dir/volumes
image=$files/$id.img

ensure() {
	own_dir "$files"
	case $type$in_vm in
	local | disk) restore restore_image; make_image ;;
	local1 | disk1) find_device ;;
	host) make_directory; restore restore_files; return ;;
	esac
	# The record is the mount point, and then what was mounted there.
	first_line "$files/$id.mount"
	old=$line
	if [ -n "$old" ] && ! holds "$files/$id.mount" "$point$newline$config"; then
		! mounted "$old" || stop_rclone
		unmount
	fi
	[ -n "$point" ] || return 0
	if ! mounted "$point"; then
		# A FUSE mount whose program has died is neither mounted nor free.
		[ "$type" != cloud ] || umount -l "$point" 2>/dev/null || :
		case $point in "$dir"/*) own_dir "$point" ;; *) mkdir -p "$point" ;; esac
		"mount_$type"
	fi
	store "$files/$id.mount" "$point$newline$config"
	[ "$type" = local ] || restore restore_files
	[ -z "$changed" ] || [ "$access" = ro ] || adjust
	keep_for_boot 2
}

adjust() {
	case $type in
	local)
		chmod "$mode" "$point"
		device=$(findmnt -n -o SOURCE --mountpoint "$point")
		[ -n "$in_vm" ] || losetup -c "$device"
		need resize2fs
		output=$(resize2fs "$device" 2>&1) || fail "size_gb: cannot grow $name while it is mounted: $output"
		;;
	nfs) [ "$mode" = 755 ] || chmod "$mode" "$point" || refuse "the server does not let davit enforce mount_mode" ;;
	esac
}

make_image() {
	if [ ! -e "$image" ]; then
		[ "$type" = disk ] || need mkfs.ext4
		rm -f "$image.new"
		(umask 077 && truncate -s "$bytes" "$image.new")
		[ "$type" = disk ] || mkfs.ext4 -q -L "$id" -m 0 -E lazy_journal_init=1 "$image.new"
		mv "$image.new" "$image"
	elif [ -n "$changed" ]; then
		size=$(stat -c %s "$image")
		[ "$size" -le "$bytes" ] || refuse "size_gb: the volume $name has $((size >> 30)) GiB, and is never shrunk"
		[ "$size" = "$bytes" ] || truncate -s "$bytes" "$image"
	fi
}

# Devices may have other names after each boot.
find_device() {
	for serial in /sys/block/vd*/serial; do
		first_line "$serial"
		[ "$line" = "$id" ] || continue
		device=${serial#/sys/block/}
		[ "$image" -ef "/dev/${device%/*}" ] || ln -sfn "/dev/${device%/*}" "$image"
		keep_for_boot 2
		return
	done
	fail "$machine does not have the disk of $name"
}

make_directory() {
	if [ ! -e "$point" ]; then
		store "$files/$id.made" "$point"
		mkdir -p "$point"
	fi
	[ -d "$point" ] || refuse "path: $point on $machine is not a directory"
	if holds "$files/$id.made" "$point"; then
		[ -z "$changed" ] || chmod "$mode" "$point"
	elif [ "$mode" != 755 ] && [ "$((0$(stat -c %a "$point")))" != "$((0$mode))" ]; then
		refuse "mount_mode: $point has the mode $(stat -c %a "$point"), and davit changes only a directory that it made"
	fi
}

mount_local() {
	options=$access
	[ "$access" = rw ] || options=ro,noload
	if [ -z "$in_vm" ]; then
		options=$options,loop
		# QEMU locks the images that it has open.
		! grep -q ":$(stat -c %i "$image") " /proc/locks || [ "$access" = ro ] || fail "a VM still holds the disk of $name"
	fi
	mount -t ext4 -o "$options" "$image" "$point"
}

mount_host() {
	mount -t 9p -o "trans=virtio,version=9p2000.L,$access" "$id" "$point" || fail "$machine cannot mount a host volume: it needs 9p in its kernel"
}

mount_nfs() {
	need mount.nfs
	mount -t nfs -o "$access,retry=0" -- "$source" "$point"
}

mount_cifs() {
	need mount.cifs
	login=guest
	[ -z "$credentials" ] || { store "$files/$id.login" "$credentials"; login=credentials=$files/$id.login; }
	mount -t cifs -o "$access,$login,dir_mode=0$mode" -- "$source" "$point"
}

unmount() {
	first_line "$files/$id.mount"
	[ -n "$line" ] || return 0
	old=$line
	! mounted "$old" || umount "$old" 2>/dev/null || umount -l "$old"
	case $old in "$dir"/*) rmdir "$old" 2>/dev/null || : ;; esac
	rm -f "$files/$id.mount" "$files/$id.login"
}

remove() {
	await_uploads
	forget_for_boot
	unmount
	rm -f "$files/$id.login"
	[ ! -L "$image" ] || rm "$image"
	if [ -n "$delete_data" ]; then
		first_line "$files/$id.made"
		[ -z "$line" ] || rm -rf --one-file-system -- "$line"
		rm -rf "$files/$id".*
	fi
	drop_empty
}
