# What every script shares. It is POSIX sh, and starts few programs when there is
# nothing to do, since each costs an emulated guest a tenth of a second.
export PATH="$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" LC_ALL=C
dir=$state/$owner
run=/run/davit
newline='
'

# fail is for what may pass, postpone for what should pass by itself, and refuse for what needs a person.
fail() { printf '%s\n' "$*" >&2; exit 1; }
postpone() { printf '%s\n' "$*" >&2; exit 75; }
refuse() { printf '%s\n' "$*" >&2; exit 78; }

have() { command -v "$1" >/dev/null 2>&1; }
need() { for tool; do have "$tool" || refuse "$machine lacks the program $tool"; done; }

# locked keeps a restarted server from racing a script that the old one left running.
locked() {
	[ -d "$run" ] || mkdir -p "$run"
	need flock
	{ flock 8 && unlocked_fd "$@"; } 8>"$run/$id.lock"
}
unlocked_fd() { "$@" 8>&-; }

# own_dir makes a directory that QEMU's user can pass through, and no user can list.
own_dir() { [ -d "$1" ] || (umask 066 && mkdir -p "$1"); }

# drop_empty removes the directories of this owner that hold nothing.
drop_empty() { rmdir "$dir"/* "$dir" 2>/dev/null || :; }

# first_line FILE sets $line, which is empty where there is no file.
first_line() { line=; [ ! -r "$1" ] || IFS= read -r line <"$1" || :; }

# holds FILE TEXT
holds() {
	[ -r "$1" ] || return 1
	held=
	while IFS= read -r line; do held=$held$line$newline; done <"$1"
	[ "$held" = "${2%"$newline"}$newline" ]
}

# store FILE TEXT writes a file for root alone.
store() { holds "$1" "$2" || (umask 077 && printf '%s\n' "${2%"$newline"}" >"$1"); }

setting() { first_line "/proc/sys/$1"; [ "$line" = "$2" ] || echo "$2" >"/proc/sys/$1"; }

mounted() { mountpoint -q "$1"; }

# listed ITEM LINES
listed() { case "$newline$2$newline" in *"$newline$1$newline"*) ;; *) return 1 ;; esac; }

# sha256_of FILE sets $sum.
sha256_of() {
	need sha256sum
	sum=$(sha256sum <"$1")
	sum=${sum%% *}
}

# thaw_later COMMAND... runs a command in ten minutes, should the server die before it removes $run/$id.frozen.
# It comes before the freezing, and the file goes after the thawing, so that no failure falls between.
thaw_later() {
	echo "$token" >"$run/$id.frozen"
	sh -c 'file=$1 token=$2; shift 2; for _ in $(seq 600); do [ "$(cat "$file")" = "$token" ] || exit 0; sleep 1; done; "$@"' \
		- "$run/$id.frozen" "$token" "$@" >/dev/null 2>&1 &
}

# shape DEVICE MBPS MS [NAMESPACE] limits and delays what a device sends.
shape() {
	[ "$2$3" != 00 ] || return 0
	need tc
	parent=root
	if [ "$3" != 0 ]; then
		tc ${4:+-n "$4"} qdisc replace dev "$1" root handle 1: netem delay "$3ms" limit 100000 ||
			refuse "$machine cannot enforce latency_ms: its kernel lacks netem"
		parent='parent 1:1'
	fi
	[ "$2" = 0 ] || tc ${4:+-n "$4"} qdisc replace dev "$1" $parent handle 2: tbf rate "$2mbit" burst $(($2 * 2500 + 16384)) latency 100ms ||
		refuse "$machine cannot enforce bandwidth_limit_mbps: its kernel lacks tbf"
}

# fetch_image NAME SHA256 PATH URL leaves a verified copy at $state/images/SHA256.img.
fetch_image() {
	cached=$state/images/$2.img
	[ ! -e "$cached" ] || return 0
	own_dir "$state/images"
	part=$cached.$id
	if [ -n "$3" ]; then
		[ -f "$3" ] || refuse "the image $1 is not at $3 on $machine"
		cp -- "$3" "$part"
	else
		need curl
		curl --fail --silent --show-error --location --connect-timeout 20 --speed-time 60 --speed-limit 1 --output "$part" --url "$4" ||
			{ rm -f "$part"; fail "cannot fetch the image $1"; }
	fi
	sha256_of "$part"
	[ "$sum" = "$2" ] || { rm -f "$part"; refuse "the image $1 has the SHA-256 $sum, not $2"; }
	chmod 444 "$part"
	mv "$part" "$cached"
}

# keep_for_boot STAGE stores this script for the parent to run as it boots. Stages below 5 come before libvirt.
keep_for_boot() {
	[ -n "${boot_script:-}" ] || return 0
	own_dir "$dir/boot"
	store "$dir/boot/$1-$id.sh" "$boot_script"
}
forget_for_boot() { rm -f "$dir"/boot/?-"$id.sh"; }

# start_at_boot has systemd run the stored scripts.
start_at_boot() {
	[ -n "${boot_script:-}" ] || return 0
	[ -d /run/systemd/system ] || refuse "$machine cannot enforce auto_start: it does not run systemd"
	boot_unit networks 'Before=libvirtd.service virtqemud.service' '[1-4]'
	boot_unit containers 'After=davit-networks.service containerd.service docker.service' 5
}
boot_unit() {
	[ ! -e "/etc/systemd/system/multi-user.target.wants/davit-$1.service" ] || return 0
	cat >"/etc/systemd/system/davit-$1.service" <<-END
		[Unit]
		Description=Start davit's $1
		Wants=network-online.target
		After=network-online.target
		$2
		[Service]
		Type=oneshot
		RemainAfterExit=yes
		ExecStart=/bin/sh -c 'for script in $state/*/boot/$3-*.sh; do [ ! -e "\$\$script" ] || sh "\$\$script"; done; true'
		[Install]
		WantedBy=multi-user.target
	END
	mkdir -p /etc/systemd/system/multi-user.target.wants
	ln -sf "../davit-$1.service" /etc/systemd/system/multi-user.target.wants/
}
