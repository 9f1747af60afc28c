# A segment is a bridge, $id, that bears the owner's mark as its alias.
trunk=dx${id#dv}
tunnel=dw${id#dv}
link=/sys/class/net
# Ubuntu's AppArmor profile for wg lets it read keys nowhere else.
key_file=/etc/wireguard/davit-$id.key

marked() { first_line "$link/$1/ifalias"; [ "$line" = "davit $owner" ]; }

# add DEVICE ARG... makes a device under the mark. A device that lacks the mark can only be
# one that was cut short here, as its name comes from the owner's.
add() {
	device=$1
	shift
	if [ -e "$link/$device" ]; then
		first_line "$link/$device/ifalias"
		[ -z "$line" ] || marked "$device" || refuse "$machine has a device $device that davit did not make"
	else
		ip link add name "$device" "$@" || return
	fi
	marked "$device" || echo "davit $owner" >"$link/$device/ifalias"
}
drop() { if marked "$1"; then ip link del "$1"; fi; }

# holder sets $holder to the parent's own device in the subnet.
holder() {
	holder=$(ip -o address show to "$subnet" | while read -r _ device _; do [ "$device" = "$id" ] || { echo "$device"; break; }; done)
}

observe() {
	ip -o link show dev "$id"
	ip -o address show dev "$id" scope global
	ip ${ipv6:+-6} route show dev "$id"
	[ -z "$vni$vlan" ] || ip -o link show dev "$trunk"
	[ -z "$private" ] || ip -o link show dev "$tunnel"
}

# The carrier comes and goes with the members, and is no drift.
snapshot() { observe 2>&1 | sed -E 's/NO-CARRIER,|,LOWER_UP| linkdown| state [A-Z]+| tentative//g'; }

ensure() {
	need ip
	if [ "$type" = host ]; then
		holder
		[ -n "$holder" ] || refuse "$machine has no address in $subnet, the subnet of the host network $name"
		remove
		return
	fi
	[ -z "$private" ] || tunnel_key
	if ! holds "$run/$id.seen" "$config $(snapshot)"; then
		build
		store "$run/$id.seen" "$config $(snapshot)"
	fi
	forward
	serve_guests
	keep_for_boot 1
}

build() {
	holder
	if [ -n "$routed" ]; then
		[ -n "$holder" ] || fail "$machine has no address in $subnet yet"
	elif [ -n "$holder" ]; then
		fail "$subnet overlaps the address of $holder on $machine"
	fi
	add "$id" type bridge || refuse "$machine cannot make a bridge"
	[ ! -e /proc/sys/net/ipv6 ] || setting "net/ipv6/conf/$id/disable_ipv6" "$((!${ipv6:-0}))"
	ip link set dev "$id" address "$mac" mtu "$mtu" up
	ip -o address show dev "$id" scope global | while read -r _ _ _ old _; do
		[ "$old" = "$address" ] || ip address del "$old" dev "$id"
	done
	ip address replace "$address" dev "$id" ${ipv6:+nodad}
	if [ -n "$routed" ]; then
		route_members
	fi
	connect
}

# A VM answers for its members on the network outside it, and for that network inside.
route_members() {
	if [ -n "$ipv6" ]; then
		setting net/ipv6/conf/all/proxy_ndp 1
		answer_for "$members" "$holder"
		answer_for "$neighbours" "$id"
	else
		for device in "$id" "$holder"; do
			setting "net/ipv4/conf/$device/proxy_arp" 1
			setting "net/ipv4/neigh/$device/proxy_delay" 0
		done
	fi
	for member in $members; do echo "route replace $member dev $id"; done | ip -batch -
	ip ${ipv6:+-6} route show dev "$id" proto boot | while read -r old _; do
		listed "$old" "$members" || ip route del "$old" dev "$id"
	done
}

# answer_for ADDRESSES DEVICE
answer_for() {
	setting "net/ipv6/conf/$2/proxy_ndp" 1
	setting "net/ipv6/neigh/$2/proxy_delay" 0
	for neighbour in $1; do echo "neighbour replace proxy $neighbour dev $2"; done | ip -batch -
	ip -6 neighbour show proxy dev "$2" | while read -r old _; do
		listed "$old" "$1" || ip neighbour del proxy "$old" dev "$2"
	done
}

connect() {
	# What cannot be changed on a device is compared apart, so that other changes cut no traffic.
	holds "$run/$id.trunk" "$vni $vlan $uplink $private" || { drop "$trunk"; drop "$tunnel"; }
	store "$run/$id.trunk" "$vni $vlan $uplink $private"
	if [ -n "$vlan" ]; then
		[ -n "$uplink" ] || uplink=$(ip -o route show default | sed -n '1s/.* dev \([^ ]*\).*/\1/p')
		[ -n "$uplink" ] || refuse "$machine has no default route; give its Host a vlan_interface"
		add "$trunk" link "$uplink" type vlan id "$vlan" || refuse "$machine cannot enforce vlan_id $vlan on $uplink"
	elif [ -n "$vni" ]; then
		need bridge
		[ -z "$private" ] || dig_tunnel
		add "$trunk" type vxlan id "$vni" dstport "$vxlan_port" ${private:+local "$private"} || refuse "$machine cannot make the VXLAN device of an overlay"
		flood=00:00:00:00:00:00
		bridge fdb del $flood dev "$trunk" 2>/dev/null || :
		printf '%s\n' "$peers" | while read -r peer _; do
			[ -z "$peer" ] || bridge fdb append $flood dev "$trunk" dst "$peer"
		done
	else
		return 0
	fi
	ip link set dev "$trunk" mtu "$mtu" master "$id" up || refuse "$machine cannot enforce mtu $mtu between parents"
}

# The private key is made on the parent, and never leaves it.
tunnel_key() {
	have wg || refuse "$machine cannot enforce require_auth_between_tiers: it lacks the program wg"
	own_dir "${key_file%/*}"
	[ -s "$key_file" ] || (umask 077 && wg genkey >"$key_file")
	echo "public_key=$(wg pubkey <"$key_file")"
}

dig_tunnel() {
	add "$tunnel" type wireguard || refuse "$machine cannot enforce require_auth_between_tiers: its kernel lacks WireGuard"
	ip address replace "$private/32" dev "$tunnel"
	ip link set dev "$tunnel" up
	wg set "$tunnel" listen-port "$tunnel_port" private-key "$key_file"
	for key in $(wg show "$tunnel" peers); do
		case "$peers" in *" $key"*) ;; *) wg set "$tunnel" peer "$key" remove ;; esac
	done
	printf '%s\n' "$peers" | while read -r peer endpoint key; do
		[ -n "$peer" ] || continue
		wg set "$tunnel" peer "$key" endpoint "$endpoint" allowed-ips "$peer/32" persistent-keepalive 25
		ip route replace "$peer/32" dev "$tunnel"
	done
}

forward() {
	if [ -n "$ipv6" ]; then
		# Turning it on would make a host drop the routes that it has from its router.
		[ -z "$in_vm" ] || setting net/ipv6/conf/all/forwarding 1
		first_line /proc/sys/net/ipv6/conf/all/forwarding
		[ "$line" = 1 ] || refuse "$machine needs net.ipv6.conf.all.forwarding=1 for the subnet $subnet"
	else
		setting net/ipv4/ip_forward 1
		setting "net/ipv4/conf/$id/route_localnet" 1
	fi
	docker_rules -A
}

# Docker has the FORWARD chain drop what no rule accepts. Ours go last, so that Docker's
# and the administrator's come first. Our own table still filters.
docker_rules() {
	tables=ip${ipv6:+6}tables
	[ -S /run/docker.sock ] && have $tables && $tables -w -S DOCKER-USER >/dev/null 2>&1 || return 0
	for side in -i -o; do
		rule="FORWARD $side $id -m comment --comment davit-$owner -j ACCEPT"
		if $tables -w -C $rule 2>/dev/null; then [ "$1" = -A ] || $tables -w -D $rule; else [ "$1" = -D ] || $tables -w -A $rule; fi
	done
}

dnsmasq_runs() { first_line "$run/$id.dnsmasq.pid"; pid=$line; first_line "/proc/${pid:-0}/comm"; [ "$line" = dnsmasq ]; }

stop_dnsmasq() {
	if dnsmasq_runs; then
		kill "$pid"
		for _ in 1 2 3 4 5 6 7 8 9 10; do [ -e "/proc/$pid/fd/0" ] || break; sleep 0.1; done
	fi
	rm -f "$run/$id".dnsmasq.*
}

serve_guests() {
	[ -n "$dnsmasq" ] || { [ ! -e "$run/$id.dnsmasq.conf" ] || stop_dnsmasq; return 0; }
	if dnsmasq_runs && holds "$run/$id.dnsmasq.conf" "$dnsmasq"; then return 0; fi
	need dnsmasq
	stop_dnsmasq
	store "$run/$id.dnsmasq.conf" "$dnsmasq"
	dnsmasq --conf-file="$run/$id.dnsmasq.conf" --pid-file="$run/$id.dnsmasq.pid"
}

remove() {
	forget_for_boot
	stop_dnsmasq
	drop "$trunk"
	drop "$tunnel"
	drop "$id"
	[ -z "$routed" ] || [ -z "$ipv6" ] || { holder; [ -z "$holder" ] || answer_for '' "$holder"; }
	docker_rules -D
	rm -f "$run/$id.seen" "$run/$id.trunk" "$key_file"
	drop_empty
}
