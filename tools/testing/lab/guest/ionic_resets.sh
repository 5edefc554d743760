# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The cases of ionic_net.sh in which the adapter stops, and its interface must stay.
#
# That script calls the functions by name.
# shellcheck disable=SC2317

failures() {
	dmesg | grep -c 'device stopped' || true
}

carrier_losses() {
	cat /sys/class/net/near/carrier_down_count
}

# stays COMMAND...: it ends with the adapter stopped. One TCP connection carries data throughout.
stays() {
	local index stream
	index=$(</sys/class/net/near/ifindex)
	rm -f /tmp/back /tmp/echoed
	{ cat "$DATA" && await test -e /tmp/back && cat "$DATA"; } |
		limited socat -b 65536 -t "$CASE_SECONDS" - "TCP:${FAR_END:-$PEER}:$ECHO_PORT" >/tmp/echoed &
	stream=$!
	await test -s /tmp/echoed

	"$@"
	await reachable "${FAR_END:-$PEER}"
	touch /tmp/back
	wait "$stream"
	cat "$DATA" "$DATA" | cmp - /tmp/echoed
	reads ifindex "$index"
}

# recovers REASON COMMAND...
recovers() {
	local before
	before=$(failures)
	stays "${@:2}"
	dmesg | grep 'device stopped' | tail -n 1 | grep -E "$1"
	test "$(failures)" = $((before + 1))
}

recovers_from_dead_firmware() {
	flood_both_ways
	recovers 'firmware has (stopped|restarted)' weft-fault fatal node0.0
}

large_mtu_outlasts_a_restart() {
	set_mtu 9000
	weft-fault restart node0.0
	await reads carrier 0
	await reachable
	ping -nq -c 3 -w 10 -M "do" -s 8972 "$PEER"
	echoes "$PEER"
	set_mtu 1500
}

stays_through_a_reset() {
	stays eval "echo 1 >$PCI/reset"
}

# restart_into VERSION
restart_into() {
	weft-fault restart node0.0
	await runs_firmware "$1"
}

stays_through_an_upgrade() {
	local version
	version=$(flash WEFTSIM)
	if runs_firmware "$version"; then
		return 1
	fi
	stays restart_into "$version"
}

# For longer than any command or probe may take, the old firmware looks well.
restart_late() {
	weft-fault announce node0.0
	await reads carrier 0
	sleep 15
	reads carrier 0
	weft-fault fatal node0.0
}

waits_for_an_announced_restart() {
	recovers 'about to restart' restart_late
}

reset_instead_of_restarting() {
	weft-fault announce node0.0
	await reads carrier 0
	echo 1 >"$PCI/reset"
}

reset_ends_the_wait_for_a_restart() {
	recovers 'about to restart' reset_instead_of_restarting
}

waits_out_a_paused_heartbeat() {
	local before
	before=$(failures),$(carrier_losses)
	weft-fault hiccup node0.0 14000
	await logged 'heartbeat has stopped'
	echoes "$PEER"
	await logged 'heartbeat is back'
	carries_a_vlan
	[[ $(failures),$(carrier_losses) == "$before" ]]
}

# The device lives on with its queues running, while the driver frees them.
resize_without_an_answer() {
	weft-fault delay node0.0 1000000
	ethtool -G near rx 256 || true
}

recovers_from_a_command_timeout() {
	flood_both_ways
	recovers 'timed out' resize_without_an_answer
}

settings() {
	cat /sys/class/net/near/{address,mtu}
	for option in -g -l -c -x -k -a --show-fec ''; do
		ethtool $option near
	done
}

# Some are made while there is no device to take them.
change_settings_meanwhile() {
	weft-fault announce node0.0
	await reads carrier 0
	ip -batch - <<-END
		link set near down
		link set near mtu 9000 up
		link add link near name late up type vlan id 43
		address add 10.0.43.1/24 dev late
	END
	ethtool -G near rx 256
	weft-fault fatal node0.0
}

settings_outlast_a_restart() {
	local address sent
	address=$(</sys/class/net/near/address)
	ip link set near address 02:00:00:00:08:08 mtu 9000
	ip -n peer -batch - <<-END
		link set far mtu 9000
		neighbour flush dev far
		link add link far name late up type vlan id 43
		address add 10.0.43.2/24 dev late
	END
	ethtool -G near rx 256
	ethtool -X near hkey "$KEY" weight 3 1
	ethtool -K near rxvlan off
	ethtool -C near adaptive-rx off rx-usecs 150
	ethtool -A near rx on tx on
	ethtool --set-fec near encoding baser
	ethtool -s near speed 40000 autoneg off
	settings >/tmp/settings
	sent=$(</sys/class/net/near/statistics/tx_packets)
	ip link set near mtu 1500
	ethtool -G near rx 64

	stays change_settings_meanwhile
	settings | diff /tmp/settings -
	counter_reaches tx_packets "$sent"
	shows ' 150 150 ' coalescing_times
	steers_as_ethtool_shows
	await reachable 10.0.43.2
	pings -M "do" -s 8972 10.0.43.2

	ip link delete late
	ip link set near address "$address"
	ip -n peer link delete late
	ip -n peer neighbour flush dev far
	ethtool -X near default
	ethtool -K near rxvlan on
	ethtool -s near speed 100000 autoneg off
	set_mtu 1500
}

stays_in_its_bond() {
	ip -batch - <<-END
		link add both type bond mode active-backup miimon 100
		link set near down
		link set near master both
		link set both up
		link add link both name tagged up type vlan id 44
		address add 10.0.44.1/24 dev tagged
	END
	ip -n peer -batch - <<-END
		link add link far name tagged up type vlan id 44
		address add 10.0.44.2/24 dev tagged
	END
	await reachable 10.0.44.2
	FAR_END=10.0.44.2 stays weft-fault fatal node0.0
	[[ $(readlink /sys/class/net/near/master) == */both ]]

	ip -n peer link delete tagged
	ip link delete both
	set_up_ours
	await reachable
}
