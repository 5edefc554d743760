#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# ionic_net.sh CASE...
#
# Ethernet between one guest's two adapters, of which the second is an ionic-v1. It is the peer,
# and moves to a network namespace of its own so that the stack cannot take a short cut.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=ionic_clock.sh
. ./ionic_clock.sh
# shellcheck source=ionic_features.sh
. ./ionic_features.sh
# shellcheck source=ionic_resets.sh
. ./ionic_resets.sh
# shellcheck source=ionic_vfs.sh
. ./ionic_vfs.sh

readonly OURS=10.0.0.1 PEER=10.0.0.2 OURS6=fd00::1 PEER6=fd00::2 ECHO_PORT=7000
readonly DATA=/tmp/data
functions=(/sys/bus/pci/drivers/*ionic/0*)
readonly PCI=/sys/bus/pci/devices/${functions[0]##*/}
readonly PEER_PCI=/sys/bus/pci/devices/${functions[1]##*/}

# interface_of FUNCTION
interface_of() {
	local found=("$1"/net/*)
	[[ -e ${found[0]} ]] && echo "${found[0]##*/}"
}

at_peer() {
	nsenter --net=/run/netns/peer "$@"
}

# reads FILE VALUE, for a file of our interface
reads() {
	local value
	read -r value <"/sys/class/net/near/$1" && [[ $value == "$2" ]]
}

# pings ARGUMENT...: ping compares the data, but does not fail for a difference.
pings() {
	local output
	output=$(ping -n -p 5aa5c3 -i 0.01 -c 5 -w "$CASE_SECONDS" "$@")
	[[ $output != *"wrong data"* ]] || { echo "$output" && false; }
}

reachable() {
	ping -nq -c 1 -W 1 "${1:-$PEER}" >/dev/null
}

# echoes ADDRESS: the data goes there and back over TCP.
echoes() {
	# shellcheck disable=SC2094 # both only read it
	limited socat -b 65536 -t "$CASE_SECONDS" - "TCP:$1:$ECHO_PORT,retry=300,interval=0.2" \
		<"$DATA" |
		cmp - "$DATA"
}

set_up_ours() {
	local name
	name=$(interface_of "$PCI")
	ip -batch - <<-END
		link set $name down
		link set $name name near
		address flush near
		address add $OURS/24 dev near
		address add $OURS6/64 dev near nodad
		link set near up
	END
	echo 1 >/proc/sys/net/ipv6/conf/near/keep_addr_on_down
	await reads carrier 1
}

set_up_peer() {
	ip link set "$(interface_of "$PEER_PCI")" down netns peer name far
	ip -n peer -batch - <<-END
		address add $PEER/24 dev far
		address add $PEER6/64 dev far nodad
		link set far up
	END
	await reachable
}

peer_listens() {
	[[ $(at_peer ss -Hltn) == *":$ECHO_PORT "* ]]
}

connect() {
	[[ ! -e /run/netns/peer ]] || return 0
	head -c 512K /dev/urandom >"$DATA"
	ip netns add peer
	# Stray frames would ring the doorbells that a case wants to see repeated.
	at_peer sysctl -q net.ipv6.conf.default.{router_solicitations,accept_dad}=0
	set_up_peer
	at_peer socat -b 65536 -t "$CASE_SECONDS" TCP6-LISTEN:"$ECHO_PORT",fork,ipv6only=0 \
		EXEC:cat &>/dev/null &
	await peer_listens
}

set_mtu() {
	ip link set near mtu "$1"
	ip -n peer link set far mtu "$1"
	await reachable
}

set_rings() {
	ethtool -G near rx "$1" tx "$1"
	at_peer ethtool -G far rx "$1" tx "$1"
}

carries_data_at_mtu_1500() {
	pings -s 0 "$PEER"
	pings -M "do" -s 1472 "$PEER"
	echoes "$PEER"
}

# The sizes are on either side of where a frame needs another receive buffer.
carries_data_at_mtu_9000() {
	local size
	set_mtu 9000
	for size in 2006 2007 4054 4055 8972; do
		pings -M "do" -s "$size" "$PEER"
	done
	echoes "$PEER"
	set_mtu 9198
	pings -M "do" -s 9170 "$PEER"
	if ip link set near mtu 9199; then
		return 1
	fi
	set_mtu 1500
}

carries_ipv6() {
	await reachable "$PEER6"
	pings -s 1452 "$PEER6"
	echoes "[$PEER6]"
}

carries_a_vlan() {
	ip -batch - <<-END
		link add link near name tagged up type vlan id 42
		address add 10.0.42.1/24 dev tagged
	END
	ip -n peer -batch - <<-END
		link add link far name tagged up type vlan id 42
		address add 10.0.42.2/24 dev tagged
	END
	await reachable 10.0.42.2
	pings -M "do" -s 1472 10.0.42.2
	echoes 10.0.42.2
	ip link delete tagged
	ip -n peer link delete tagged
}

# Two connections take turns at one page, so each byte is a piece of its own. The last frames have
# more than a descriptor takes.
sends_a_frame_of_many_pieces() {
	limited python3 -IS - "$PEER" "$ECHO_PORT" <<-END
		import os, socket, sys
		peers = [socket.create_connection(sys.argv[1:]) for _ in range(2)]
		for pieces in range(1, 18):
		    data = os.urandom(pieces)
		    for peer in peers:
		        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
		    for byte in data:
		        for peer in peers:
		            peer.send(bytes([byte]))
		    for peer in peers:
		        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 0)
		        assert peer.recv(pieces, socket.MSG_WAITALL) == data, pieces
	END
}

carries_data_in_the_smallest_rings() {
	set_rings 3
	[[ $(ethtool -g near) =~ Current.*RX:.+16.*TX:.+128 ]]
	pings -l 64 -c 200 "$PEER"
	echoes "$PEER"
	if ethtool -G near rx 8193; then
		return 1
	fi
	set_rings 1024
}

ethtool_describes_the_adapter() {
	[[ $(ethtool -i near) == *"firmware-version: 2.1.0-weft-sim"*"bus-info: ${PCI##*/}"* ]]
	[[ $(ethtool near) == *"Speed: 100000Mb/s"*"Duplex: Full"*"Link detected: yes"* ]]
}

# counter_reaches NAME VALUE
counter_reaches() {
	(($(<"/sys/class/net/near/statistics/$1") >= $2))
}

counters_follow_traffic() {
	local sent received
	sent=$(</sys/class/net/near/statistics/tx_packets)
	received=$(</sys/class/net/near/statistics/rx_bytes)
	pings -c 50 -s 958 "$PEER"
	await counter_reaches tx_packets $((sent + 50))
	await counter_reaches rx_bytes $((received + 50 * 1000))
}

address_changes_while_up() {
	local old new=02:00:00:00:07:07
	old=$(</sys/class/net/near/address)
	ip link set near address "$new"
	ip -n peer neighbour replace "$OURS" lladdr "$new" dev far nud permanent
	await reachable
	echoes "$PEER"
	if ip link set near address 03:00:00:00:07:07; then
		return 1
	fi
	ip link set near address "$old"
	ip -n peer neighbour delete "$OURS" dev far
	await reachable
}

carrier_follows_the_cable() {
	weft-fault link node0.0 1 down
	await reads carrier 0
	ip link set near down
	ip link set near up
	reads carrier 0
	weft-fault link node0.0 1 up
	await reads carrier 1
	await reachable
}

# in_background COMMAND...: until the case ends.
in_background() {
	"$@" &>/dev/null &
	background+=($!)
	trap 'kill "${background[@]}" 2>/dev/null || true' EXIT
}

flood_both_ways() {
	in_background ping -nq -i 0.1 -l 8 -s 2000 "$PEER"
	in_background nsenter --net=/run/netns/peer ping -nq -i 0.1 -l 8 -s 2000 "$OURS"
}

keep_echoing() {
	until [[ -e /tmp/enough ]]; do
		echoes "$PEER" || return
	done
}

# The guest poisons freed memory, and the model sees DMA to what has been unmapped.
queues_restart_under_traffic() {
	local round checker
	flood_both_ways
	keep_echoing &
	checker=$!
	for round in {1..6}; do
		ip -batch - <<-END
			link set near mtu 9000
			link set near down
			link set near up
			link set near mtu 1500
		END
		ethtool -G near rx $((round % 2 ? 64 : 128)) tx $((round % 2 ? 256 : 128))
		ethtool -L near combined $((round % 2 ? 1 : $(nproc)))
		await reachable
	done
	touch /tmp/enough
	wait "$checker"
	ethtool -G near rx 1024 tx 1024
}

missed_doorbells_are_rung_again() {
	local before
	before=$(failures)
	ip -n peer link set far down
	weft-fault miss node0.1 2
	ip -n peer link set far up
	test "$(failures)" = "$before"

	# With these, no frame follows the reply to ring its doorbell for it.
	at_peer sysctl -q net.ipv6.conf.far.disable_ipv6=1
	ip -n peer neighbour replace "$OURS" lladdr "$(</sys/class/net/near/address)" \
		dev far nud permanent
	await reachable
	ip neighbour change "$PEER" dev near nud permanent
	weft-fault miss node0.1 2
	ping -n -c 1 -W "$CASE_SECONDS" "$PEER"
	ip neighbour delete "$PEER" dev near
	ip -n peer neighbour delete "$OURS" dev far
}

stalled_queue_is_replaced() {
	local before
	before=$(failures)
	weft-fault stall node0.0
	in_background ping -nq -f -l 64 -s 60000 "$PEER"
	await reachable
	dmesg | grep -E 'transmit queue [0-9]+ timed out'
	test "$(failures)" = "$before"
}

slow_commands_do_no_harm() {
	local before
	before=$(failures)
	ip link set near down
	weft-fault delay node0.0 5500
	ip link set near mtu 1400
	weft-fault delay node0.0 0
	ip link set near mtu 1500 up
	await reachable
	test "$(failures)" = "$before"
}

other_devices_are_refused() {
	echo weft_ionic >/sys/bus/pci/devices/0000:00:00.0/driver_override
	if echo 0000:00:00.0 >/sys/bus/pci/drivers/weft_ionic/bind; then
		return 1
	fi
	echo >/sys/bus/pci/devices/0000:00:00.0/driver_override
	dmesg | grep 'is not a Pensando'
}

# give FUNCTION OVERRIDE
give() {
	[[ ! -e $1/driver ]] || echo "${1##*/}" >"$1/driver/unbind"
	echo "$2" >"$1/driver_override"
	echo "${1##*/}" >/sys/bus/pci/drivers_probe
}

binds_only_by_override() {
	test -z "$(modinfo -F alias weft_ionic)"
	flood_both_ways
	give "$PCI" ''
	if echo "${PCI##*/}" >/sys/bus/pci/drivers/weft_ionic/bind; then
		return 1
	fi
	test ! -e "$PCI/driver"
	give "$PCI" weft_ionic
	set_up_ours
	await reachable
}

talks_to_the_kernels_driver() {
	modprobe ionic
	give "$PEER_PCI" ''
	[[ $(readlink "$PEER_PCI/driver") == */ionic && $(readlink "$PCI/driver") == */weft_ionic ]]
	set_up_peer
	carries_data_at_mtu_9000
	carries_a_vlan
}

# Never returns.
powers_off() {
	flood_both_ways
	pings "$PEER"
	busybox poweroff -f
}

# linux_selftest PROGRAM: one of the kernel's own, whose source the test has put here.
linux_selftest() {
	NETIF=near LOCAL_V4=$OURS REMOTE_V4=$PEER LOCAL_V6=$OURS6 REMOTE_V6=$PEER6 \
		REMOTE_TYPE=netns REMOTE_ARGS=peer python3 "linux/tools/testing/selftests/drivers/net/$1"
}

run_case() {
	if [[ $1 == *filters* ]]; then
		limited python3 -IS ionic_filters.py "$1" near "$(interface_of "$PEER_PCI")"
	else
		connect
		"$1"
	fi
}

set_up_ours
for name; do
	if [[ $name == *.py ]]; then
		connect
		include "$name:" linux_selftest "$name"
	else
		check "$name" run_case "$name"
	fi
done
finish
