# A container runs in the network namespace $id, which is made here whatever the runtime.
# Docker cannot join one, so there an idle second container holds it.

write_resolver() {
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
}

make_namespace() {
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
