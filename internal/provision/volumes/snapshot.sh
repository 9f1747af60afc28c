# A snapshot is a sparse tar of a volume's image, named after its SHA-256 and dated when it was taken.

# Should the server die while the volume is frozen, the parent thaws it itself after ten minutes.
freeze() {
	need fsfreeze
	thaw 2>/dev/null || :
	fsfreeze --freeze "$point"
	echo "$token" >"$run/$id.frozen"
	sh -c 'for _ in $(seq 600); do [ "$(cat "$1")" = "$2" ] || exit 0; sleep 1; done; fsfreeze --unfreeze "$3"' \
		- "$run/$id.frozen" "$token" "$point" >/dev/null 2>&1 &
}

thaw() {
	rm -f "$run/$id.frozen"
	fsfreeze --unfreeze "$point"
}

copy() {
	need tar sha256sum
	own_dir "$shelf"
	(umask 077 && tar --sparse -cf "$shelf/$uid.part" -C "$dir/volumes" "$id.img")
}

# The link lets a restarted server find the snapshot that it took.
seal() {
	sum=$(sha256sum <"$shelf/$uid.part")
	mv "$shelf/$uid.part" "$shelf/${sum%% *}.tar"
	sync "$shelf/${sum%% *}.tar"
	ln -sfn "${sum%% *}.tar" "$shelf/$uid"
	taken
}

taken() { [ ! -e "$shelf/$uid" ] || describe "$shelf/$(readlink "$shelf/$uid")"; }

describe() {
	echo "file=$1"
	stat -c "bytes=%s${newline}time=%Y" "$1"
}

verify() {
	[ -f "$shelf/$checksum.tar" ] || refuse "$machine has no snapshot with the checksum $checksum"
	sum=$(sha256sum <"$shelf/$checksum.tar")
	[ "${sum%% *}" = "$checksum" ] || refuse "the snapshot is damaged: its SHA-256 is ${sum%% *}"
	describe "$shelf/$checksum.tar"
}

discard() { rm -f "$shelf/$checksum.tar" "$shelf/$uid"; }
