# A container runs in the network namespace $id, which is made here whatever the runtime.
# Docker cannot join one, so there an idle second container holds it.
log=$dir/containers/$id.log
mark=davit.dev/owner

cli() { if [ "$runtime" = containerd ]; then ctr --namespace default "$@"; else "$runtime" "$@"; fi; }

require_runtime() { if [ "$runtime" = containerd ]; then need ctr; else need "$runtime"; fi; }

# exists ID sees only containers that bear our mark.
exists() {
	if [ "$runtime" = containerd ]; then
		found=$(cli containers ls -q "id==$1,labels.\"$mark\"==$owner") || exit
	else
		found=$(cli ps -aq --filter "name=^$1\$" --filter "label=$mark=$owner") || exit
	fi
	[ -n "$found" ]
}

# born PID sets $born, which with the PID names one run of a process, or is empty if it has ended.
born() {
	first_line "/proc/$1/stat"
	set -- ${line##*) }
	born=
	[ "${1:-Z}" = Z ] || born=${20}
}

# running sets $pid. It asks the runtime only when the process that it last saw is gone.
running() {
	first_line "$run/$id.pid"
	pid=${line% *}
	seen=${line#* }
	born "${pid:-0}"
	if [ -n "$born" ] && [ "$born" = "$seen" ]; then return 0; fi
	if [ "$runtime" = containerd ]; then
		pid=$(cli tasks ls | while read -r task pid status; do [ "$task $status" != "$id RUNNING" ] || echo "$pid"; done)
	else
		pid=$(cli inspect --type container -f '{{.State.Pid}}' "$id" 2>/dev/null) || pid=
	fi
	born "${pid:-0}"
	[ -n "$born" ] && echo "$pid $born" >"$run/$id.pid"
}

# ensure FLAG... makes the container if there is none, and starts a stopped one only with $start.
ensure() {
	require_runtime
	first_line "$dir/containers/$id.config"
	[ -z "$line" ] || [ "$line" = "$config" ] || destroy
	# A container keeps the mount that it started with, even after the volume has been mounted anew.
	if [ -n "$mounts" ] && [ -e "$run/$id.mounts" ] && ! holds "$run/$id.mounts" "$(devices)"; then
		! running || { halt >/dev/null; start=1; rm -f "$run/$id.started"; }
	fi
	if [ -e "$dir/containers/$id.config" ] && running; then
		plumb
		[ "$runtime" != containerd ] || find "$log" -size +10240k -exec truncate -s 0 {} + 2>/dev/null || :
	elif ! exists "$id"; then
		has_image || return 0
		prepare
		create "$@" >/dev/null
	elif [ -n "$start" ]; then
		prepare
		restart >/dev/null
	else
		describe_stop
		return
	fi
	[ -z "$auto_start" ] || { start_at_boot; keep_for_boot 5; }
	[ -n "$auto_start" ] || [ ! -e "$dir/boot/5-$id.sh" ] || forget_for_boot
	if running; then echo "process=$pid $born"; else describe_stop; fi
}

# has_image asks for the archive where the Host has one, and otherwise pulls.
has_image() {
	if [ "$runtime" = containerd ]; then
		[ -z "$(cli images ls -q "name==\"$image\"")" ] || return 0
	else
		! cli image inspect "$image" >/dev/null 2>&1 || return 0
	fi
	[ -z "$archive" ] || { echo needs=image; return 1; }
	if [ "$runtime" = containerd ]; then set -- images pull; else set -- pull -q; fi
	output=$(cli "$@" "$image" 2>&1 >/dev/null) || fail "cannot pull $image: ${output##*"$newline"}"
}

send_archive() {
	fetch_image "$image" "$sha256" "$path" "$url"
	cat "$state/images/$sha256.img"
}

load_archive() {
	fetch_image "$image" "$sha256" "$path" "$url"
	$load <"$state/images/$sha256.img" >&2
}

devices() {
	printf '%s\n' "$mounts" | while IFS= read -r point; do findmnt --nocanonicalize -n -o MAJ:MIN --mountpoint "$point" || :; done
}

prepare() {
	[ -e "$run/davit_$owner.seen" ] || fail "the firewall of $machine is not loaded yet"
	printf '%s\n' "$mounts" | while IFS= read -r point; do
		[ -z "$point" ] || mounted "$point" || fail "the volume at $point is not mounted yet"
	done
	[ -z "$mounts" ] || store "$run/$id.mounts" "$(devices)"
	own_dir "$dir/containers"
	store "$dir/containers/$id.config" "$config"
	resolver=/run/systemd/resolve/resolv.conf
	[ -e $resolver ] || resolver=/etc/resolv.conf
	if [ -n "$dns" ]; then
		printf 'nameserver %s\n' $dns
	elif [ -n "$host_network" ]; then
		cat /etc/resolv.conf
	else
		grep -Ev '^nameserver +(127\.|::1)' $resolver
	fi >"$dir/containers/$id.resolv" || :
	chmod 644 "$dir/containers/$id.resolv"
	[ -z "$host_network" ] || return 0
	need ip
	if [ "$runtime" = docker ]; then
		hold_namespace
	elif [ ! -e "/run/netns/$id" ]; then
		ip netns add "$id"
	fi
	[ -n "$links" ] || ip -n "$id" link set lo up
	plumb
}

holder_image() { echo "$id-net" | tr '[:upper:]' '[:lower:]'; }

# The holder runs the parent's own sleep, so that it needs no image from anywhere.
hold_namespace() {
	if ! exists "$id-net"; then
		tar -cf - -T /dev/null | cli import - "$(holder_image)" >/dev/null
		set --
		for path in /usr /bin /lib /lib64; do [ ! -e $path ] || set -- "$@" -v "$path:$path:ro"; done
		cli create --name "$id-net" --label "$mark=$owner" --network none --read-only --user 65534 --cap-drop ALL "$@" "$(holder_image)" sleep 2147483647 >/dev/null
	fi
	cli start "$id-net" >/dev/null
	holder=$(cli inspect -f '{{.State.Pid}}' "$id-net")
	[ ! "/run/netns/$id" -ef "/proc/$holder/ns/net" ] || return 0
	unplumb
	ip netns attach "$id" "$holder"
}

# plumb makes each link that is missing, down or off its bridge.
plumb() {
	while read -r device port bridge mac address gateway mtu mbps ms; do
		[ -n "$device" ] || continue
		first_line "/sys/class/net/$port/operstate"
		if [ "$line" = up ] && [ -e "/sys/class/net/$bridge/brif/$port" ]; then continue; fi
		[ ! -e "/sys/class/net/$port" ] || ip link del "$port"
		ip link add "$port" mtu "$mtu" master "$bridge" type veth peer name "$device" address "$mac" mtu "$mtu" netns "$id"
		# Its own published port leads back to it.
		echo 1 >"/sys/class/net/$port/brport/hairpin_mode"
		shape "$port" "$mbps" "$ms"
		shape "$device" "$mbps" 0 "$id"
		{
			echo "link set lo up"
			echo "link set $device addrgenmode none"
			echo "link set $device up"
			case $address in *:*) echo "address add $address dev $device nodad" ;; *) echo "address add $address dev $device" ;; esac
			[ "$gateway" = - ] || echo "route replace default via $gateway dev $device"
		} | ip -n "$id" -batch -
		ip link set "$port" alias "davit $owner" up
		# The address may have been another's a moment ago.
		ip neighbour flush to "${address%/*}" dev "$bridge"
	done <<-END
		$links
	END
}

unplumb() {
	while read -r _ port _; do
		[ -z "$port" ] || [ ! -e "/sys/class/net/$port" ] || ip link del "$port" 2>/dev/null || :
	done <<-END
		$links
	END
	[ ! -e "/run/netns/$id" ] || ip netns del "$id"
}

create() {
	if [ "$runtime" = containerd ]; then
		: >"$log"
		cli run --detach --log-uri "file://$log" --label "$mark=$owner" "$@" "$image" "$id"
	elif ! output=$(cli create --name "$id" --label "$mark=$owner" "$@" "$image" 2>&1); then
		case $output in *storage-opt* | *[Qq]uota*) refuse "$runtime on $machine cannot enforce disk_gb: $output" ;; esac
		fail "$output"
	else
		# Both runtimes drop a limit that the kernel lacks, with a warning.
		case $output in *iscarded* | *"not supported"*) destroy; refuse "$runtime on $machine cannot enforce cpu_millicores or memory_mb: $output" ;; esac
		restart
	fi
}

restart() {
	rm -f "$run/$id.exit"
	date +%s >"$run/$id.started"
	[ "$runtime" = containerd ] || { cli start "$id"; return; }
	cli tasks delete "$id" >/dev/null 2>&1 || :
	cli tasks start --detach --log-uri "file://$log" "$id"
}

describe_stop() {
	[ -e "$run/$id.started" ] || [ -e "$run/$id.pid" ] || [ -e "$run/$id.exit" ] || echo rebooted=1
	if [ "$runtime" = containerd ]; then
		# ctr tells a task's status only in a warning, as it deletes the task.
		if [ ! -e "$run/$id.exit" ]; then
			output=$(cli tasks delete "$id" 2>&1) || output='exit code 255'
			case $output in *'exit code '*) output=${output##*exit code } ;; *) output=0 ;; esac
			echo "${output%%[!0-9]*}" >"$run/$id.exit"
		fi
		echo "exit=$(cat "$run/$id.exit")"
		tail -n 5 "$log" 2>/dev/null | sed 's/^/log=/'
		return
	fi
	cli inspect --type container -f "exit={{.State.ExitCode}}${newline}oom={{.State.OOMKilled}}" "$id"
	cli logs --tail 5 "$id" 2>&1 | sed 's/^/log=/'
	first_line "$run/$id.started"
	[ "$runtime" = docker ] && until="--until=$(date +%s.%N)" || until=--stream=false
	[ -z "$line" ] || [ -z "$(cli events --since "$line" "$until" --filter "container=$id" --filter event=stop 2>/dev/null)" ] || echo by_hand=1
}

probe() {
	[ "$runtime" = containerd ] && set -- ctr --namespace default tasks exec --exec-id "health-$$" || set -- "$runtime" exec
	output=$(timeout -s KILL "$timeout" "$@" "$id" sh -c "$command" 2>&1) || fail "the command ended with status $?${output:+: $output}"
}

halt() {
	[ "$runtime" = containerd ] || { cli stop "$id"; return; }
	cli tasks kill "$id" || :
	for _ in $(seq 50); do born "$pid"; [ -n "$born" ] || return 0; sleep 0.2; done
	cli tasks delete --force "$id" 2>/dev/null || :
}

destroy() {
	if exists "$id"; then
		! running || halt
		if [ "$runtime" = containerd ]; then
			cli tasks delete --force "$id" 2>/dev/null || :
			cli containers delete "$id"
		else
			cli rm --force "$id"
		fi
	fi >/dev/null
	unplumb
	if [ "$runtime" = docker ]; then
		! exists "$id-net" || cli rm --force "$id-net" >/dev/null
		cli rmi "$(holder_image)" >/dev/null 2>&1 || :
	fi
	rm -f "$dir/containers/$id".* "$run/$id.pid" "$run/$id.exit" "$run/$id.started" "$run/$id.mounts"
}

remove() {
	forget_for_boot
	# Nothing was made without the record, so a missing runtime does not block the removal.
	[ ! -e "$dir/containers/$id.config" ] || destroy
	rm -f "$run/$id.lock"
	drop_empty
}
