# A cloud volume is an rclone mount, whose cache holds what is written until it is uploaded.

# reach_bucket LOGIN
reach_bucket() {
	rclone lsf --config "$1" --max-depth 1 --retries 1 --low-level-retries 1 --contimeout 10s --timeout 20s "$source" >/dev/null
}

mount_cloud() {
	need rclone
	store "$files/$id.login" "$credentials"
	reach_bucket "$files/$id.login"
	own_dir "$files/$id.cache"
	[ "$access" = rw ] && limits= || limits=--read-only
	[ "$iops" = 0 ] || limits="$limits --tpslimit $iops"
	[ "$mbps" = 0 ] || limits="$limits --bwlimit $((mbps * 125000))B"
	# The daemon inherits the lock, which so tells when it has ended.
	flock -s "$run/$id.rclone" rclone mount --config "$files/$id.login" --daemon --allow-other --umask 0 --dir-perms "0$mode" --file-perms 0644 \
		--cache-dir "$files/$id.cache" --vfs-cache-mode writes --vfs-write-back 1s --dir-cache-time 10s $limits "$source" "$point" >"$run/$id.log" 2>&1 ||
		fail "rclone cannot mount $name: $(tail -n 3 "$run/$id.log")"
}

await_uploads() {
	first_line "$files/$id.mount"
	[ -n "$line" ] && grep -rqs '"Dirty": true' "$files/$id.cache/vfsMeta" || return 0
	# If rclone has died, the stored script mounts it as it was, once this one has let go of the lock.
	mounted "$line" || [ ! -e "$dir/boot/2-$id.sh" ] || sh -c 'sh "$1" &' - "$dir/boot/2-$id.sh" >/dev/null 2>&1
	postpone "rclone is still uploading what was written to $name"
}

# stop_rclone ends the mounter at $old, which would otherwise live as long as a container has the mount.
# Its successor would not see what it cached meanwhile, and it would unmount its successor as it ended.
stop_rclone() {
	served=$(findmnt -n -t fuse.rclone -o SOURCE --mountpoint "$old") || return 0
	if [ "$type" = cloud ]; then
		store "$files/$id.next.login" "$credentials"
		reach_bucket "$files/$id.next.login" || { rm "$files/$id.next.login"; exit 1; }
		rm "$files/$id.next.login"
	fi
	# A login that has been revoked will never finish its uploads, so the successor takes them over.
	if [ "$served $access" != "$source rw" ] || reach_bucket "$files/$id.login" 2>/dev/null; then await_uploads; fi
	umount -f "$old" 2>/dev/null || umount -l "$old"
	flock -w 30 "$run/$id.rclone" true || :
}
