# A snapshot is a tar of a local volume's image, or of another volume's files.
# It is named after its SHA-256, and dated when it was taken.

freeze() {
	need fsfreeze
	# Given a plain directory, fsfreeze freezes the file system around it.
	mounted "$point" || fail "$name is not mounted on $machine"
	thaw 2>/dev/null || :
	thaw_later fsfreeze --unfreeze "$point"
	fsfreeze --freeze "$point"
}

thaw() { fsfreeze --unfreeze "$point" && rm -f "$run/$id.frozen"; }

# The comment gives two snapshots of the same contents a file each, and so a date each.
# A copy that has filled the disk must go, or the volumes beside it could not grow.
pack() {
	(umask 077 && tar --sparse --format=posix --pax-option="comment=$uid" -cf "$shelf/$uid.part" "$@") || { rm -f "$shelf/$uid.part"; exit 1; }
}

inventory() { find "$point/" -xdev ! -type d -printf '%p %s %T@\n' | sort | sha256sum; }

copy() {
	need tar sha256sum
	own_dir "$shelf"
	if [ "$type" = local ]; then
		pack -C "$dir/volumes" "$id.img"
		return
	fi
	[ "$type" = host ] || mounted "$point" || fail "$name is not mounted on $machine"
	# A directory may have writers that davit cannot hold still.
	before=$(inventory)
	pack --one-file-system --numeric-owner --xattrs -C "$point" .
	[ "$before" = "$(inventory)" ] || { rm -f "$shelf/$uid.part"; fail "something wrote to $name while it was copied"; }
}

# The link lets a restarted server find the snapshot that it took.
seal() {
	sha256_of "$shelf/$uid.part"
	mv "$shelf/$uid.part" "$shelf/$sum.tar"
	sync "$shelf/$sum.tar"
	ln -sfn "$sum.tar" "$shelf/$uid"
	taken
}

taken() { [ ! -e "$shelf/$uid" ] || describe "$shelf/$(readlink "$shelf/$uid")"; }

describe() {
	echo "file=$1"
	stat -c "bytes=%s${newline}time=%Y" "$1"
}

verify() {
	[ -f "$shelf/$checksum.tar" ] || refuse "$machine has no snapshot with the checksum $checksum"
	sha256_of "$shelf/$checksum.tar"
	[ "$sum" = "$checksum" ] || refuse "the snapshot is damaged: its SHA-256 is $sum"
	describe "$shelf/$checksum.tar"
}

discard() { rm -f "$shelf/$checksum.tar" "$shelf/$uid"; }
