#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The parts of the TrueScale model that plain traffic leaves alone, driven by ib_qib.
# Node 0 is an Arbel that runs OpenSM, and node 1 has the adapter under test.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly ADAPTER=$1
readonly DEVICE=/sys/class/infiniband/$WEFT_DEVICE
readonly TOOL_PORT=18515

in_state() {
	[[ $(<"$DEVICE/ports/1/state") == *"$1" ]]
}

pair() {
	if ((WEFT_NODE)); then
		serve "tcp_listening $TOOL_PORT" "$@"
	else
		call "$@" node1
	fi
}

# -c compares the data.
carries_data() {
	pair ibv_rc_pingpong -c -n 3 -s 20000
}

# after NAME COMMAND...: a case in which node 1 does something that traffic must survive.
after() {
	if ((WEFT_NODE)); then
		check "$@"
	fi
	weft-barrier
	check "traffic_after_$1" carries_data
}

reload() {
	modprobe --remove ib_qib
	modprobe ib_qib "$@"
	await in_state ACTIVE
}

cable_pulled() {
	weft-fault link "$ADAPTER" 1 down
	await in_state DOWN
	await no_cable
	weft-fault link "$ADAPTER" 1 up
	await in_state ACTIVE
}

frozen() {
	weft-fault fatal "$ADAPTER"
	await logged 'Fatal Hardware Error'
	reload special_trigger=0
}

overflows() {
	local line
	line=$(grep -n Ctxt0EgrOvfl /ipathfs/0/counter_names)
	od -An -tu8 -j $((8 * (${line%%:*} - 1))) -N 8 /ipathfs/0/counters
}

# Between them the QPs have 4096 packets under way, twice what the eager buffers hold.
flood() {
	pair ib_write_bw --qp 32 --iters 5 --size $((32 * 1024)) --mtu 256 --qp-timeout 20 --CPU-freq
}

flood_overflows() {
	if ((WEFT_NODE)); then
		weft-fault delay "$ADAPTER" 1000000
		{
			await overflowed || true
			weft-fault delay "$ADAPTER" 0
		} &
	fi
	flood
	wait
	((!WEFT_NODE)) || overflowed
}

overflowed() {
	(($(overflows) > 0))
}

no_cable() {
	! cable_is_read &>/dev/null
}

cable_is_read() {
	grep 'Part#:COPPER-3M' /ipathfs/0/qsfp1
}

if ((WEFT_NODE)); then
	mkdir /ipathfs
	mount -t ipathfs none /ipathfs
	check cable_is_read cable_is_read
fi
check flood_overflows flood_overflows
after cable_pulled cable_pulled
((!WEFT_NODE)) || umount /ipathfs

after frozen frozen
after special_trigger reload special_trigger=1
after more_queues reload krcvqs=3
finish
