#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# smi-fabric.sh NODES CABLES
#
# The watcher's walk against ibnetdiscover's, through each adapter of each guest, on a fabric of
# that size whose switches are a torus. There is no subnet manager at first. The guests take turns.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=smi-common.sh
. ./smi-common.sh

# OpenSM would log errors over its attempts to join groups that nobody has made.
modprobe --remove ib_ipoib

readonly NODES=$1 CABLES=$2

# These take a device.

same_as_ibnetdiscover() {
	limited ./smi_fabric.py compare "$1" "$NODES" "$CABLES"
}

same_with_lids() {
	limited ./smi_fabric.py compare "$1" "$NODES" "$CABLES" --lids
}

no_slower_than_ibnetdiscover() {
	limited ./smi_fabric.py race "$1" | tee "$WEFT_OUTPUT/times-$1"
}

# each_adapter NAME FUNCTION
each_adapter() {
	local device driver
	for device in /sys/class/infiniband/*; do
		driver=$(readlink "$device/device/driver")
		check "${driver##*/}.$1" "$2" "${device##*/}"
	done
}

in_turn() {
	local node
	for ((node = 0; node < WEFT_NODES; node++)); do
		on "$node" each_adapter "$@"
	done
}

walk() {
	limited cat "$WATCHER/$WEFT_DEVICE/1/fabric"
}

mend() {
	weft-fault replies node0.0 1
}

# If each waited for the last, these SMPs would take their number times the delay.
several_smps_are_in_flight() {
	local counter=/sys/class/infiniband/$WEFT_DEVICE/ports/1/counters/port_xmit_packets
	local before start smps ms
	trap mend EXIT
	before=$(<"$counter")
	weft-fault replies node0.0 1 late=100 delay=50
	start=${EPOCHREALTIME/./}
	walk | grep -c '^0x' | grep -x "$NODES"
	ms=$(((${EPOCHREALTIME/./} - start) / 1000)) smps=$(($(<"$counter") - before))
	echo "$smps SMPs, each 50 ms late, took $ms ms"
	((2 * ms < smps * 50))
}

# Only a request whose every try is lost can make a difference, and then the walk says so.
lost_and_duplicated_replies_change_nothing() {
	trap mend EXIT
	walk >/tmp/sound
	weft-fault replies node0.0 1 lost=2 late=20 duplicated=50 delay=20
	walk | diff /tmp/sound -
}

malformed_replies_end_the_walk() {
	local percent
	trap mend EXIT
	for percent in 4 100; do
		weft-fault replies node0.0 1 malformed="$percent"
		walk >/tmp/spoilt
		echo "$percent%: $(grep -c '^0x' /tmp/spoilt) nodes; $(grep '^#' /tmp/spoilt)"
		if LC_ALL=C grep -avE '^(0x[0-9a-f]{16} [ -~]*|# incomplete: .*)$' /tmp/spoilt; then
			false
		fi
	done
	grep -q '^# incomplete' /tmp/spoilt
	mend
	walk | diff /tmp/sound -
}

# In one write, which the shell would split at a newline.
describe() {
	printf %b "$1" >/tmp/description
	cat /tmp/description >"/sys/class/infiniband/$WEFT_DEVICE/node_desc"
}

descriptions_are_escaped() {
	trap 'describe plain' EXIT
	describe 'a"b\\c\n0x1\e[m\xff'
	walk | grep -F ' "a\x22b\x5cc\x0a0x1\x1b[m\xff" '
	describe "$(printf '\\x01%.0s' {1..64})"
	walk | grep -E ' "(\\x01){64}" '
}

# Switch 35 is the last, so all its cables are to other switches.
pulled_and_degraded_cables_show() {
	local port
	for port in 1 2 3 4; do
		weft-fault link switch35 "$port" down
	done
	weft-fault degrade switch14 1 1x sdr
	await sh -c "grep -q 1xSDR $WATCHER/$WEFT_DEVICE/1/fabric"
	limited ./smi_fabric.py compare "$WEFT_DEVICE" $((NODES - 1)) $((CABLES - 4))
	for port in 1 2 3 4; do
		weft-fault link switch35 "$port" up
	done
}

opensm_routes_the_fabric() {
	start_opensm --routing_engine minhop
	if grep -E ' ERR |Errors during' /tmp/opensm.log; then false; fi
}

# A look at a port would be counted among a walk's SMPs.
modprobe weft_smi_watch interval=3600
all await all_ports_are INIT

in_turn same_without_sm same_as_ibnetdiscover
for name in several_smps_are_in_flight lost_and_duplicated_replies_change_nothing \
	malformed_replies_end_the_walk descriptions_are_escaped pulled_and_degraded_cables_show \
	opensm_routes_the_fabric; do
	on 0 check $name $name
done
all await all_ports_are ACTIVE
in_turn same_with_opensm same_with_lids
in_turn no_slower no_slower_than_ibnetdiscover
all check modules_unload modules_unload
finish
