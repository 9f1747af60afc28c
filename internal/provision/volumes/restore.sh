# Restores a volume from the VolumeSnapshot $snapshot, once. What it replaces stays as $files/$id.before-restore-TIME.

# restore FUNCTION
restore() {
	if [ -z "$snapshot" ]; then
		for record in "$files/$id.restored" "$files/$id.saved"; do [ ! -e "$record" ] || rm "$record"; done
		return 0
	fi
	! holds "$files/$id.restored" "$snapshot" || return 0
	[ -n "$archive" ] || fail "the VolumeSnapshot $snapshot is not ready"
	[ -f "$archive" ] || refuse "the snapshot $snapshot is not on $machine"
	sha256_of "$archive"
	[ "$sum" = "$checksum" ] || refuse "the snapshot $snapshot is damaged: its SHA-256 is $sum, not $checksum"
	first_entry=$(tar -tf "$archive" | head -n 1)
	replaced=$files/$id.before-restore-$(date -u +%Y%m%dT%H%M%SZ)
	"$1"
	store "$files/$id.restored" "$snapshot"
	changed=1
}

# Whoever still has the old image open keeps it until they restart.
restore_image() {
	[ "$first_entry" != ./ ] || refuse "the snapshot $snapshot is not of a local volume"
	rm -rf "$files/$id.restoring"
	mkdir -m 700 "$files/$id.restoring"
	tar -xf "$archive" -C "$files/$id.restoring"
	mv "$files/$id.restoring"/* "$image.new"
	rmdir "$files/$id.restoring"
	[ "$(stat -c %s "$image.new")" -le "$bytes" ] || refuse "size_gb: the snapshot $snapshot is of a larger volume"
	# Replaying a journal later would bring the old label back.
	e2fsck -f -p "$image.new" >/dev/null || [ $? = 1 ]
	e2label "$image.new" "$id"
	truncate -s "$bytes" "$image.new"
	resize2fs "$image.new" >&2
	unmount
	[ ! -e "$image" ] || mv "$image" "$replaced"
	mv "$image.new" "$image"
}

restore_files() {
	[ "$first_entry" = ./ ] || refuse "the snapshot $snapshot is of a local volume, and $name is of type $type"
	case $(realpath "$files")/ in "$(realpath "$point" | sed 's|/$||')"/*) refuse "$point holds davit's own files, and cannot be restored" ;; esac
	# What is mounted inside would be neither saved nor deleted, and stop the restore half way.
	[ "$(find "$point/" -xdev -type d -printf '%D\n' | sort -u | wc -l)" = 1 ] || refuse "$point has another file system inside it, and cannot be restored"
	# After an attempt that was cut short, the directory no longer has what is worth keeping.
	if [ ! -e "$files/$id.saved" ]; then
		(umask 077 && tar --sparse --one-file-system --numeric-owner --xattrs -cf "$files/$id.part" -C "$point" .) ||
			{ rm -f "$files/$id.part"; exit 1; }
		sync "$files/$id.part"
		mv "$files/$id.part" "$replaced.tar"
		: >"$files/$id.saved"
	fi
	find "$point/" -xdev -mindepth 1 -delete
	case $type in
	cifs | cloud) tar -xf "$archive" -C "$point" --no-same-owner --no-same-permissions --no-overwrite-dir ;;
	*) tar -xf "$archive" -C "$point" --numeric-owner --xattrs --xattrs-include='*' ;;
	esac
	rm "$files/$id.saved"
}
