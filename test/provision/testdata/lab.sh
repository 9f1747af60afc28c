#!/usr/bin/env bash
# Usage: lab.sh COMMAND... Runs a command with processes, mounts, control groups and
# a network of its own. The network is one bridge, and leads nowhere.
set -eu
if [[ ${DAVIT_TEST_LAB:-} ]]; then
	cgroups=$(findmnt -rn -t cgroup,cgroup2 -o TARGET,FSTYPE,FS-OPTIONS)
	export DAVIT_TEST_CGROUPS=$cgroups
	ip link set lo up
	ip link add lab type bridge
	ip address add 10.200.0.1/24 dev lab
	ip link set lab up
	"$@"
	exit
fi

groups=()
# The lab's processes may take a moment to go.
remove_groups() {
	for group in "${groups[@]}"; do
		for _ in {1..50}; do
			[[ -d $group ]] || break
			find "$group" -depth -type d -exec rmdir {} + 2>/dev/null || sleep 0.1
		done
	done
}
trap remove_groups EXIT
while IFS=: read -r _ controllers path; do
	mount=/sys/fs/cgroup/${controllers#name=}
	[[ $controllers || ! -d /sys/fs/cgroup/unified ]] || mount=/sys/fs/cgroup/unified
	groups+=("${mount%/}${path%/}/davit-lab-$$")
done </proc/self/cgroup
(
	for group in "${groups[@]}"; do
		mkdir "$group"
		for file in cpuset.cpus cpuset.mems; do
			[[ ! -e $group/$file ]] || cat "$group/../$file" >"$group/$file"
		done
		echo $BASHPID >"$group/cgroup.procs"
	done
	DAVIT_TEST_LAB=1 exec setpriv --pdeathsig KILL unshare --net --pid --cgroup --mount-proc --fork --kill-child bash "$0" "$@"
)
