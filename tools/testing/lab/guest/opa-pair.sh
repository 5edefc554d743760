#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# One guest whose two Omni-Path adapters are cabled to each other, with no manager at first.
# weft_smi's test module gives them large LIDs. Then opa-fm takes over, for libweft-hfi.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=device.sh
. ./device.sh
# shellcheck source=smi-common.sh
. ./smi-common.sh

readonly ADAPTER=node0.0 FAR=hfi1_1
readonly SELFTESTS=/opt/weft/selftests
# The GID that stands for a port's LID, which the verbs cannot name otherwise
readonly LID_GID=1

cabled_but_no_sm() {
	modprobe weft_smi_watch interval=1
	announced 1 no-sm
	says 1 "neighbour: 0x0657454600000200 port 1 \"node0 $FAR\"$"
	says 1 'rate: 4x 25G, and both ends support 4x 25G$'
}

watcher_shows_large_lids() {
	modprobe weft_smi_watch interval=1
	says 1 "port: active, LID $((0x123456))$"
	grep " lid=$((0xc001)) \"node0 $FAR\" 1=" "$WATCHER/$WEFT_DEVICE/1/fabric"
	modprobe --remove weft_smi_watch
}

packets_received() {
	cat "/sys/class/infiniband/$FAR/hw_counters/DcRcvPkts"
}

# A 9B packet has no room for these LIDs, so what the far port counts was 16B.
traffic_in_16b() {
	local before
	before=$(packets_received)
	limited $SELFTESTS/rdma/peer -d $FAR -g $LID_GID --case 'traffic.*' >/tmp/server &
	await tcp_listening 18520
	include 16b. limited $SELFTESTS/rdma/peer -d "$WEFT_DEVICE" -g $LID_GID --connect localhost \
		--case 'traffic.*'
	# The two sides tell each other of a failure, so the server has nothing to add.
	wait $!
	check 16b.crossed_the_link test $(($(packets_received) - before)) -gt 100
}

pulled_cable_is_explained() {
	weft-fault link "$ADAPTER" 1 down
	await says 1 'verdict: no link'
	weft-fault link "$ADAPTER" 1 up
	await says 1 'verdict: cabled'
	if logged ': silent:'; then false; fi
}

opa_fm_brings_ports_up() {
	await all_ports_are ACTIVE
	announced 1 sm-found
	await says 1 'verdict: healthy$'
}

example() {
	local address
	exec 3< <(limited weft-hfi-pingpong --unit 1)
	read -r address _ <&3
	limited weft-hfi-pingpong --unit 0 --count 100 --size 8000 --checksum "$address" |
		tee /tmp/example
	grep -q ' on hfi1_0 port 1, blocks, ' /tmp/example
	grep -q '^100 round trips of 8000 bytes' /tmp/example
	wait $!
}

# On the adapter that opa-fm does not have open, since hfi1 would wait for that to close it.
unbinding_returns_every_block() {
	local pci
	pci=$(basename "$(readlink "/sys/class/infiniband/$FAR/device")")
	WEFT_DEVICE=$FAR client unbinding_returns_every_block &
	await logged 'waiting for the adapter'
	limited sh -c "echo $pci >$DRIVER/unbind"
	wait $!
	await test ! -e "$WATCHER/$FAR"
	echo "$pci" >"$DRIVER/bind"
	await all_ports_are ACTIVE
}

follow_uevents
await all_ports_are INIT

include '' limited $SELFTESTS/smi/smi.sh "device=$WEFT_DEVICE"
check one_client_has_the_role client one_client_has_the_role
for name in manager_brings_ports_up packets_vary_in_length addresses_have_24_bits \
	manager_answers_requests; do
	check "opa_$name" client "opa_$name" peer=$FAR
done
check watcher_shows_large_lids watcher_shows_large_lids
traffic_in_16b

weft-fault link "$ADAPTER" 1 down
await all_ports_are DOWN
weft-fault link "$ADAPTER" 1 up
forget
check cabled_but_no_sm cabled_but_no_sm
check pulled_cable_is_explained pulled_cable_is_explained

/opt/weft/lab/managers/opa-fm "$DEVICE" &
check opa_fm_brings_ports_up opa_fm_brings_ports_up
check role_is_not_taken_from_a_program client role_is_not_taken_from_a_program
WEFT_DEVICE=$FAR check lid_route_reaches_the_manager client lid_route_reaches_the_manager
check example example
include library. limited $SELFTESTS/opa/library --device "$WEFT_DEVICE" --disruptive
check unbinding_returns_every_block unbinding_returns_every_block
check modules_unload modules_unload
finish
