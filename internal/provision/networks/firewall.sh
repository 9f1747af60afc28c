# A firewall is the tables named $id, and the files that members have as /etc/hosts.
flush="table inet $id
delete table inet $id
table bridge $id
delete table bridge $id"

listing() {
	nft --stateless list table inet "$id" 2>&1 || :
	case $ruleset in *"table bridge"*) nft --stateless list table bridge "$id" 2>&1 || : ;; esac
}

# load replaces the tables in one step. It names the bridge family only where that is in use.
load() {
	case "$1" in *"table bridge"*) tables=$flush ;; *)
		tables=${flush%%"${newline}table bridge"*}
		nft delete table bridge "$id" 2>/dev/null || :
		;;
	esac
	printf '%s\n%s\n' "$tables" "$1" | nft -f -
}

# ensure FILE TEXT...
ensure() {
	if [ -n "$ruleset" ]; then
		need nft
		if ! holds "$run/$id.seen" "$ruleset$(listing)"; then
			load "$ruleset"
			store "$run/$id.seen" "$ruleset$(listing)"
		fi
	else
		! have nft || holds "$run/$id.seen" none || load ''
		store "$run/$id.seen" none
	fi
	[ -z "$within_bridges" ] || filter_bridges
	own_dir "$dir/hosts"
	changed=
	while [ $# -gt 0 ]; do
		# In place, since containers have the file itself mounted.
		holds "$dir/hosts/$1" "$2" || { printf %s "$2" >"$dir/hosts/$1"; chmod 644 "$dir/hosts/$1"; changed=1; }
		shift 2
	done
	for bridge in ${changed:+$bridges}; do
		first_line "$run/$bridge.dnsmasq.pid"
		pid=$line
		first_line "/proc/${pid:-0}/comm"
		[ "$line" != dnsmasq ] || kill -HUP "$pid"
	done
	keep_for_boot 3
}

filter_bridges() {
	if [ ! -e /proc/sys/net/bridge ]; then
		modprobe br_netfilter || refuse "$machine cannot enforce rules within a network: its kernel lacks br_netfilter"
		# Loading it turns filtering on for everyone's bridges.
		for tables in iptables ip6tables arptables; do setting "net/bridge/bridge-nf-call-$tables" 0; done
	fi
	for bridge in $bridges; do
		[ -e "/sys/class/net/$bridge" ] || { echo "absent=$bridge"; continue; }
		echo 1 >"/sys/class/net/$bridge/bridge/nf_call_iptables"
		echo 1 >"/sys/class/net/$bridge/bridge/nf_call_ip6tables"
	done
}

remove() {
	forget_for_boot
	! have nft || load ''
	rm -rf "$run/$id.seen" "$dir/hosts"
	drop_empty
}
