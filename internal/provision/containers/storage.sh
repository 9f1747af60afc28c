# What a container writes to.
layer_image=$dir/containers/$id.layer
copies=$dir/containers/$id.trial

devices() {
	printf '%s\n' "$mounts" | while IFS= read -r point; do findmnt --nocanonicalize -n -o MAJ:MIN --mountpoint "$point" || :; done
}

# containerd has no quota, so the writable layer of its snapshot gets a file system of its own.
limit_layer() {
	layer=$(cli snapshots mounts / "$id")
	case $layer in *upperdir=*/fs,*) ;; *) refuse "containerd on $machine cannot enforce disk_gb: its snapshotter is not overlayfs" ;; esac
	layer=${layer#*upperdir=}
	layer=${layer%%/fs,*}
	! mounted "$layer" || return 0
	if [ ! -e "$layer_image" ]; then
		have mkfs.ext4 || refuse "containerd on $machine cannot enforce disk_gb without the program mkfs.ext4"
		rm -f "$layer_image.new"
		(umask 077 && truncate -s "${layer_gb}G" "$layer_image.new")
		mkfs.ext4 -q -m 0 -E lazy_journal_init=1 -d "$layer" "$layer_image.new"
		mv "$layer_image.new" "$layer_image"
	fi
	mount -t ext4 -o loop,discard,noinit_itable "$layer_image" "$layer" || refuse "containerd on $machine cannot enforce disk_gb without a loop device"
	chmod 700 "$layer"
}

# With containerd's image store, Docker takes --storage-opt and ignores it.
require_docker_quota() {
	storage=$(cli info -f '{{.DriverStatus}}')
	case $storage in *io.containerd.snapshotter*) refuse "docker on $machine cannot enforce disk_gb: it uses containerd's image store" ;; esac
}

drop_layer() {
	[ -e "$layer_image" ] || return 0
	[ -z "$(losetup -j "$layer_image")" ] || umount "$layer_image"
	rm "$layer_image"
}

# copy_volumes gives a trial a fresh copy-on-write view of each directory in $originals.
copy_volumes() {
	drop_copies
	way_out='annotate the deployment with provision.davit.dev/no-trial=true to go without'
	free=$(df -Pk "$dir" | awk 'NR == 2 {print $4}')
	number=0
	while IFS= read -r original; do
		used=$(du -skx "$original/" 2>/dev/null | cut -f1)
		[ $((free -= ${used:-0})) -gt 0 ] || refuse "$machine has no room for a trial on a copy of $original; $way_out"
		copy=$copies/$((number += 1))
		(umask 077 && mkdir -p "$copy/upper" "$copy/work" "$copy/copy")
		chown --reference="$original" "$copy/upper"
		chmod --reference="$original" "$copy/upper"
		# From inside it, its name needs no escaping.
		(cd "$original" && mount -t overlay -o "lowerdir=.,upperdir=$copy/upper,workdir=$copy/work,index=off" overlay "$copy/copy") ||
			refuse "$machine cannot make an overlay of $original for a trial; $way_out"
	done <<-END
		$originals
	END
}

drop_copies() {
	[ -d "$copies" ] || return 0
	for copy in "$copies"/*/copy; do ! mounted "$copy" || umount -l "$copy"; done
	rm -rf "$copies"
}
