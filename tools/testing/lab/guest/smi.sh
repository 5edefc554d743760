#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# weft_smi and its watcher, on two guests with two ports each and no subnet manager at first.
# Port 1 of guest N is on port N + 1 of switch0, and its port 2 on that of switch1. Port 3 joins
# the switches.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=device.sh
. ./device.sh
# shellcheck source=smi-common.sh
. ./smi-common.sh

# OpenSM would log errors over its attempts to join groups that nobody has made.
modprobe --remove ib_ipoib

readonly ADAPTER=node$WEFT_NODE.0 SWITCH_PORT=$((WEFT_NODE + 1))
readonly SWITCH_GUIDS=(0x0657454601000100 0x0657454601000200)
[[ $DRIVER == */weft_hfi ]] && SPEED=QDR || SPEED=DDR

watcher_is_opt_in() {
	test ! -e "$WATCHER"
	test -z "$(modinfo -F alias weft_smi_watch)"
	if modprobe weft_smi_watch interval=0; then false; fi
	modprobe weft_smi_watch interval=1
	cat "$WATCHER/$WEFT_DEVICE"/[12]/status
	if echo 33 >"$SETTINGS"/window; then false; fi
}

cabled_but_no_sm() {
	announced 1 no-sm
	announced 2 no-sm
	says 1 'verdict: cabled, but no subnet manager'
	says 1 "neighbour: ${SWITCH_GUIDS[0]} port $SWITCH_PORT \"weft-sim switch0\"$"
	says 2 "neighbour: ${SWITCH_GUIDS[1]} port $SWITCH_PORT \"weft-sim switch1\"$"
	says 1 "rate: 4x $SPEED, and both ends support 4x $SPEED$"
}

pulled_cable_is_explained() {
	weft-fault link "$ADAPTER" 2 down
	await says 2 'verdict: no link'
	weft-fault link "$ADAPTER" 2 up
	await says 2 'verdict: cabled'
}

manager_brings_ports_up() {
	await port_is 2 ACTIVE
	(($(<"$DEVICE/ports/2/lid") == 16 + SWITCH_PORT))
	port_is 1 INIT
	if pidof opensm; then false; fi
}

manager_answers_sminfo() {
	sminfo -P 2 -t 10000 | grep 'sm lid 17 .* priority 11 state 3 SMINFO_MASTER'
	if ((WEFT_NODE)); then
		sminfo -P 2 -t 10000 -D 0,2,1 | grep 'priority 11 state 3'
	fi
	await says 2 'sm: 0x[0-9a-f]\{16\} master, LID 17, priority 11$'
}

pingpong_needs_no_opensm() {
	local pingpong=(ibv_rc_pingpong -d "$WEFT_DEVICE" -i 2 --chk -n 50)
	if ((WEFT_NODE)); then
		call "${pingpong[@]}" node0
	else
		serve "tcp_listening 18515" "${pingpong[@]}"
	fi | tee /tmp/pingpong
	grep -q '^50 iters' /tmp/pingpong
	if grep 'invalid data' /tmp/pingpong; then false; fi
}

manager_receives_a_trap() {
	weft-fault link switch1 3 down
	await grep -q '^1\.\.' /tmp/manager
	weft-fault link switch1 3 up
	cat /tmp/manager
	grep -qx 'ok 1 manages_a_subnet' /tmp/manager
}

sweeps_exceed() {
	(($(grep -c 'SUBNET UP' /tmp/opensm.log) > $1))
}

# Not on the test manager's port, where traps that were meant for that one may still arrive.
opensm_sweeps_cleanly() {
	local sweeps guid
	guid=0x$(cut -d: -f5- "$DEVICE/ports/1/gids/0" | tr -d :)
	# It ignores a switch that sends many traps, and must then find changes by itself.
	start_opensm --guid "$guid" --sweep 2
	sweeps=$(grep -c 'SUBNET UP' /tmp/opensm.log)
	cat "$WATCHER/$WEFT_DEVICE/1/fabric"
	kill -HUP "$(pidof opensm)"
	await sweeps_exceed "$sweeps"
	if grep -E ' ERR |Errors during' /tmp/opensm.log; then false; fi
}

watcher_finds_opensm() {
	local guid
	await all_ports_are ACTIVE
	announced 1 sm-found
	guid=$(sminfo -t 10000 | grep -o 'guid 0x[0-9a-f]*')
	await says 2 "sm: $(printf 0x%016x "${guid#guid }") master, LID"
	await says 2 'verdict: healthy$'
}

pulled_cable_is_an_event() {
	client pulled_cable_is_an_event port=2 &
	await logged 'waiting for the cable'
	weft-fault link "$ADAPTER" 2 down
	await logged 'waiting for it to be plugged'
	weft-fault link "$ADAPTER" 2 up
	wait $!
}

link_degraded() {
	# A TrueScale port would rather stay down than train at 1x, until it is allowed to.
	[[ $DRIVER != */weft_hfi ]] || ibportstate -t 10000 -P 2 -D 0 2 width 3 >/dev/null
	forget
	weft-fault degrade "$ADAPTER" 2 1x
	announced 2 link-degraded "1x $SPEED, but both ends support 4x $SPEED"
	weft-fault degrade "$ADAPTER" 2 sdr
	announced 2 link-degraded "4x SDR, but both ends support 4x $SPEED"
	await says 2 'verdict: the link is slower'
	says 2 "rate: 4x SDR, and both ends support 4x $SPEED$"
	weft-fault degrade "$ADAPTER" 2 none
	announced 2 link-restored "4x $SPEED"
	if logged neighbour-changed; then false; fi
}

neighbour_changed() {
	local port=$((7 + WEFT_NODE))
	forget
	weft-fault move "$ADAPTER" 2 switch0 "$port"
	announced 2 neighbour-changed \
		"from ${SWITCH_GUIDS[1]} port $SWITCH_PORT to ${SWITCH_GUIDS[0]} port $port"
	weft-fault move "$ADAPTER" 2 switch1 "$SWITCH_PORT"
	await says 2 "neighbour: ${SWITCH_GUIDS[1]} port $SWITCH_PORT "
	await says 2 'verdict: healthy$'
}

sm_gone() {
	announced 2 sm-gone
	says 2 'verdict: the subnet manager no longer answers$'
	says 2 'port: active'
}

spoilt_replies_lose_no_block() {
	trap 'weft-fault replies "$ADAPTER" 1' EXIT
	weft-fault replies "$ADAPTER" 1 lost=20 late=20 duplicated=30 malformed=20 delay=400
	client spoilt_replies_lose_no_block
}

# Each guest locks a switch of its own.
mkey_violations() {
	smpquery -y 0x1234 -P "$SWITCH_PORT" -D portinfo "0,$SWITCH_PORT" 0 |
		sed -n 's/^MkeyViolations:\.*//p'
}

backs_off_until_it_has_the_mkey() {
	local port=$SWITCH_PORT before
	await says "$port" 'verdict: the subnet manager no longer'
	forget
	ibportstate -P "$port" -D "0,$port" 0 mkey 0x1234 mkeyprot 2 mkeylease 0 >/dev/null
	announced "$port" silent 'the neighbour does not answer'
	await says "$port" 'pause: 4 s'
	echo 0x1234 >"$SETTINGS"/mkey
	await says "$port" 'neighbour: 0x'
	before=$(mkey_violations)
	((before >= 8))
	grep -c '^0x' "$WATCHER/$WEFT_DEVICE/$port/fabric" | grep -x 4
}

files_follow_a_renamed_device() {
	rdma dev set "$WEFT_DEVICE" name renamed0
	await test -e "$WATCHER"/renamed0/2/status
	test ! -e "$WATCHER/$WEFT_DEVICE"
	rdma dev set renamed0 name "$WEFT_DEVICE"
	await says 1 'port: active'
}

# The watcher has a walk in flight too, which is slow enough to be caught.
unbinding_returns_every_block() {
	local client walk
	weft-fault replies "$ADAPTER" 2 lost=100
	client unbinding_returns_every_block &
	client=$!
	await logged 'waiting for the adapter'
	cat "$WATCHER/$WEFT_DEVICE/2/fabric" &
	walk=$!
	await grep -q watch_collect /proc/"$walk"/stack
	limited sh -c "echo $PCI >$DRIVER/unbind"
	wait "$client"
	wait "$walk" || true
	await test ! -e "$WATCHER/$WEFT_DEVICE"

	weft-fault replies "$ADAPTER" 2
	echo "$PCI" >"$DRIVER/bind"
	await says 2 'neighbour: 0x'
}

follow_uevents
await all_ports_are INIT

all include '' limited /opt/weft/selftests/smi/smi.sh "device=$WEFT_DEVICE"
all check one_client_has_the_role client one_client_has_the_role
each watcher_is_opt_in
each cabled_but_no_sm
each pulled_cable_is_explained

if ((WEFT_NODE == 0)); then
	CASE_SECONDS=300 client manages_a_subnet port=2 >/tmp/manager &
	await logged 'waiting for a trap'
fi
weft-barrier
each manager_brings_ports_up
each manager_answers_sminfo
each pingpong_needs_no_opensm
on 0 check manager_receives_a_trap manager_receives_a_trap

on 0 check opensm_sweeps_cleanly opensm_sweeps_cleanly
each watcher_finds_opensm
on 0 check role_is_not_taken_from_a_program client role_is_not_taken_from_a_program
all check lid_route_reaches_the_manager client lid_route_reaches_the_manager
each pulled_cable_is_an_event
each link_degraded
each neighbour_changed
all forget
on 0 stop_opensm
each sm_gone

each spoilt_replies_lose_no_block
each backs_off_until_it_has_the_mkey
each files_follow_a_renamed_device
each unbinding_returns_every_block
each modules_unload
finish
