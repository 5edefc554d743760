#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Guests on the Omni-Path switch, under the lab's opa-fm. Guest N is on port N + 1. The faults are
# for the last guest, while the first has the manager.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=device.sh
. ./device.sh
# shellcheck source=smi-common.sh
. ./smi-common.sh

readonly LAST=$((WEFT_NODES - 1)) ADAPTER=node$WEFT_NODE.0 SWITCH_PORT=$((WEFT_NODE + 1))

opainfo_shows_an_active_port() {
	limited opainfo | tee /tmp/opainfo
	grep -q 'PortState: *Active' /tmp/opainfo
	grep -q 'LinkWidth  *Act: 4 ' /tmp/opainfo
}

manager_has_no_complaint() {
	cp /var/log/opa-fm.log "$WEFT_OUTPUT"
	grep -q 'DISCOVERY CYCLE END' /var/log/opa-fm.log
	# IPoIB asks in vain whether the administrator knows of joins for sending only.
	! grep -E ': (WARN|ERROR|FATAL)' /var/log/opa-fm.log | grep -v 'Join state of 0'
}

reaches() {
	ping -c 3 -i 0.05 -w 30 -s 2000 -p 5aa5c33c0f "rdma$1" | tee /tmp/ping
	grep -q ' 3 received' /tmp/ping && ! grep -q 'wrong data' /tmp/ping
}

reaches_every_guest() {
	local node
	for ((node = 0; node < WEFT_NODES; node++)); do
		((node == WEFT_NODE)) || reaches "$node"
	done
}

watcher_is_content() {
	modprobe weft_smi_watch interval=1
	cat "$WATCHER/$WEFT_DEVICE/1/status"
	await says 1 'verdict: healthy$'
	says 1 "neighbour: 0x[0-9a-f]* port $SWITCH_PORT \"weft-sim opa-switch\"$"
	says 1 'sm: 0x0657454600000100 master, LID 1, priority 0$'
}

# Both print each node as "GUID LID NAME", and each end of a link as "GUID PORT GUID PORT".
walked() {
	local line guid link
	while read -r line; do
		[[ $line =~ ^(0x[0-9a-f]+)\ .*\ lid=([0-9]+)\ \"(.*)\"(.*) ]]
		guid=${BASH_REMATCH[1]}
		echo "$guid ${BASH_REMATCH[2]} ${BASH_REMATCH[3]}"
		for link in ${BASH_REMATCH[4]}; do
			[[ $link =~ ^([0-9]+)=(.*):([0-9]+),4x25G$ ]]
			echo "$guid ${BASH_REMATCH[*]:1}"
		done
	done <"$WATCHER/$WEFT_DEVICE/1/fabric"
}

reported() {
	local lid guid name
	limited opareport --quiet -o lids | grep '^ *0x' | while read -r lid guid _ _ name; do
		echo "$guid $((lid)) $name"
	done
	limited opareport --quiet -o links |
		awk '$1 == "100g" { end = $2 " " $3 } $1 == "<->" { print end, $2, $3; print $2, $3, end }'
}

walk_agrees_with_opareport() {
	walked | sort | tee /tmp/walked
	reported | sort | diff /tmp/walked -
	test "$(wc -l </tmp/walked)" = $((3 * WEFT_NODES + 1))
}

lost_lane_is_an_event() {
	forget
	weft-fault degrade "$ADAPTER" 1 3x
	announced 1 link-degraded '3x 25G, but both ends support 4x 25G'
	limited opainfo | grep 'ActTx: 3  *Rx: 3 '
	reaches 0
	weft-fault degrade "$ADAPTER" 1 none
	announced 1 link-restored '4x 25G'
}

# The manager sweeps only every five minutes, unless the switch sends it a trap.
port_returns_after_a_pulled_cable() {
	weft-fault link opa-switch "$SWITCH_PORT" down
	await says 1 'verdict: no link'
	weft-fault link opa-switch "$SWITCH_PORT" up
	await says 1 'verdict: healthy$'
	await reaches 0
}

pulled_cable_is_an_event() {
	client pulled_cable_is_an_event &
	await logged 'waiting for the cable'
	weft-fault link "$ADAPTER" 1 down
	await logged 'waiting for it to be plugged'
	weft-fault link "$ADAPTER" 1 up
	wait $!
}

driver_recovers_from_a_freeze() {
	weft-fault fatal "$ADAPTER"
	await logged 'RxRcvQpMapTableUncErr'
	await reaches 0
}

driver_passes_over_wild_entries() {
	weft-fault wild "$ADAPTER" 3
	reaches 0
	logged 'Invalid packet type 5'
}

second_probe_finds_a_clean_chip() {
	echo "$PCI" >"$DRIVER/unbind"
	weft-fault census "$ADAPTER" | grep '^objects=0 '
	echo "$PCI" >"$DRIVER/bind"
	await says 1 'verdict: healthy$'
	await reaches 0
}

stop_manager() {
	kill -KILL "$(pidof sm)"
}

sm_gone() {
	announced 1 sm-gone
	says 1 'port: active'
}

follow_uevents
each opainfo_shows_an_active_port
each reaches_every_guest
each watcher_is_content
on 0 check manager_has_no_complaint manager_has_no_complaint
for name in walk_agrees_with_opareport lost_lane_is_an_event port_returns_after_a_pulled_cable \
	pulled_cable_is_an_event driver_recovers_from_a_freeze driver_passes_over_wild_entries \
	second_probe_finds_a_clean_chip; do
	on $LAST check $name $name
done
all forget
modprobe --remove ib_ipoib
weft-barrier
on 0 stop_manager
each sm_gone
finish
