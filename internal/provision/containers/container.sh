# One container, on any of the three runtimes.
log=$dir/containers/$id.log
mark=davit.dev/owner
# Podman 5 would print this warning among a container's log and its health check's output.
export PODMAN_IGNORE_CGROUPSV1_WARNING=1

cli() { if [ "$runtime" = containerd ]; then ctr --namespace default "$@"; else "$runtime" "$@"; fi; }

require_runtime() { if [ "$runtime" = containerd ]; then need ctr; else need "$runtime"; fi; }

# exists ID sees only containers that bear our mark.
exists() {
	if [ "$runtime" = containerd ]; then
		found=$(cli containers ls -q "id==$1,labels.\"$mark\"==$owner")
	else
		found=$(cli ps -aq --filter "name=^$1\$" --filter "label=$mark=$owner")
	fi || postpone "$runtime on $machine does not answer yet"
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
	note_process
}

# note_process fails if the process $pid has ended.
note_process() {
	born "${pid:-0}"
	[ -n "$born" ] && echo "$pid $born" >"$run/$id.pid"
}

# ensure FLAG... makes the container if there is none, and starts a stopped one only with $start.
ensure() {
	require_runtime
	first_line "$dir/containers/$id.config"
	made=$line
	[ -z "$made" ] || [ "$made" = "$config" ] || { destroy; made=; }
	# A container keeps the mount that it started with, even after the volume has been mounted anew.
	if [ -n "$mounts" ] && [ -e "$run/$id.mounts" ] && ! holds "$run/$id.mounts" "$(devices)"; then
		! running || { halt >/dev/null; start=1; rm -f "$run/$id.started"; }
	fi
	if [ -n "$made" ] && running; then
		plumb
		[ "$runtime" != containerd ] || find "$log" -size +10240k -exec truncate -s 0 {} + 2>/dev/null || :
	elif [ -z "$made" ] || ! exists "$id"; then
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
	exists "$id" || : # postpones where it is the runtime that is missing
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

prepare() {
	[ -e "$run/davit_$owner.seen" ] || fail "the firewall of $machine is not loaded yet"
	printf '%s\n' "$mounts" | while IFS= read -r point; do
		[ -z "$point" ] || mounted "$point" || fail "the volume at $point is not mounted yet"
	done
	[ -z "$mounts" ] || store "$run/$id.mounts" "$(devices)"
	own_dir "$dir/containers"
	store "$dir/containers/$id.config" "$config"
	[ -z "$originals" ] || copy_volumes
	write_resolver
	[ -n "$host_network" ] || make_namespace
	rm -f "$run/$id.exit"
	date +%s.%N >"$run/$id.started"
}

create() {
	[ "$runtime" != docker ] || [ "$layer_gb" = 0 ] || require_docker_quota
	if [ "$runtime" = containerd ]; then
		: >"$log"
		drop_layer
		set -- --label "$mark=$owner" "$@" "$image" "$id"
		[ "$layer_gb" != 0 ] || { start_task run "$@"; return; }
		cli containers create "$@"
	elif ! output=$(cli create --name "$id" --label "$mark=$owner" "$@" "$image" 2>&1); then
		case $output in *storage[-\ ]opt* | *[Qq]uota*) refuse "$runtime on $machine cannot enforce disk_gb: $output" ;; esac
		fail "$output"
	else
		# Both runtimes drop a limit that the kernel lacks, with a warning. Podman also warns so of limits of its own.
		case $output in *"Limitation discarded"* | *[Qq]"uota discarded"*)
			destroy
			refuse "$runtime on $machine cannot enforce cpu_millicores or memory_mb: $output"
			;;
		esac
	fi
	restart
}

restart() {
	[ "$runtime" = containerd ] || { cli start "$id"; return; }
	cli tasks delete "$id" >/dev/null 2>&1 || :
	[ "$layer_gb" = 0 ] || limit_layer
	start_task "tasks start" "$id"
}

# start_task VERB ARG... has ctr write the PID, since its list of tasks asks every container in turn.
start_task() {
	verb=$1
	shift
	cli $verb --detach --log-uri "file://$log" --pid-file "$run/$id.pid" "$@"
	first_line "$run/$id.pid"
	pid=$line
	note_process || :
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
	[ -z "$line" ] || ! stopped_by_hand "$line" || echo by_hand=1
}

# stopped_by_hand SINCE. Podman often omits the event. From 4.7 it has a flag, which its kill sets too.
stopped_by_hand() {
	! had_event stop "$1" || return 0
	[ "$runtime" = podman ] && cli inspect --type container -f '{{json .State}}' "$id" | grep -q '"StoppedByUser":true' && ! had_event kill "$1"
}

# had_event EVENT SINCE
had_event() {
	[ "$runtime" = docker ] && until="--until=$(date +%s.%N)" || until=--stream=false
	[ -n "$(cli events --since "$2" "$until" --filter "container=$id" --filter "event=$1" 2>/dev/null)" ]
}

probe() {
	[ "$runtime" = containerd ] && set -- ctr --namespace default tasks exec --exec-id "health-$$" || set -- "$runtime" exec
	output=$(timeout -s KILL "$timeout" "$@" "$id" sh -c "$command" 2>&1) || fail "the command ended with status $?${output:+: $output}"
}

# freeze and thaw hold a running container still for a snapshot.
freeze() {
	thaw 2>/dev/null || :
	running || return 0
	if [ "$runtime" = containerd ]; then
		thaw_later ctr --namespace default tasks resume "$id"
		cli tasks pause "$id"
	else
		thaw_later "$runtime" unpause "$id"
		cli pause "$id"
	fi
}

thaw() {
	[ -e "$run/$id.frozen" ] || return 0
	if [ "$runtime" = containerd ]; then cli tasks resume "$id"; else cli unpause "$id"; fi && rm "$run/$id.frozen"
}

halt() {
	thaw 2>/dev/null || :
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
			drop_layer
			cli containers delete "$id"
		else
			cli rm --force --volumes "$id" # those that its image declares, which no successor would get
		fi
	fi >/dev/null
	drop_layer
	drop_copies
	unplumb
	if [ "$runtime" = docker ]; then
		! exists "$id-net" || cli rm --force "$id-net" >/dev/null
		cli rmi "$(holder_image)" >/dev/null 2>&1 || :
	fi
	rm -f "$dir/containers/$id".* "$run/$id.pid" "$run/$id.exit" "$run/$id.started" "$run/$id.mounts" "$run/$id.frozen"
}

remove() {
	forget_for_boot
	# Nothing was made without the record, so a missing runtime does not block the removal.
	[ ! -e "$dir/containers/$id.config" ] || destroy
	rm -f "$run/$id.lock"
	drop_empty
}
