#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# mlx5_faults.sh CASE...
#
# Each fault has its effect on the second guest's ConnectX, which then carries checked data again.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly NAME=node1.0 DEVICE=/sys/class/infiniband/$WEFT_DEVICE
function=$(readlink -f "$DEVICE/device")

port_is() {
	grep -qs "$1" "$DEVICE/ports/1/state"
}

census_has() {
	[[ " $(weft-fault census "$NAME") " == *" $1 "* ]]
}

pingpong() {
	local peer=()
	((WEFT_NODE == 0)) || peer=(node0)
	local command=(ibv_rc_pingpong -d "$WEFT_DEVICE" --chk --events -n 16 "${peer[@]}")
	if ((WEFT_NODE)); then
		call "${command[@]}"
	else
		serve "tcp_listening 18515" "${command[@]}"
	fi 2>&1 | tee /tmp/pingpong
	grep -q " iters in " /tmp/pingpong
	! grep -q invalid /tmp/pingpong
}

rebind() {
	echo "${function##*/}" >/sys/bus/pci/drivers/mlx5_core/unbind
	census_has objects=0
	echo "${function##*/}" >/sys/bus/pci/drivers/mlx5_core/bind
}

fault_link() {
	weft-fault link "$NAME" 1 down
	await port_is DOWN
	weft-fault link "$NAME" 1 up
}

fault_fatal() {
	weft-fault fatal "$NAME"
	await logged "health recovery succeeded"
}

fault_refuse() {
	weft-fault refuse "$NAME" 1
	ibv_devinfo -d "$WEFT_DEVICE" || true
	census_has refused=1
}

fault_delay() {
	local start=$SECONDS
	weft-fault delay "$NAME" 1100
	cat "$DEVICE/ports/1/lid"
	weft-fault delay "$NAME" 0
	((SECONDS > start))
}

interrupts() {
	[[ $(weft-fault effort "$NAME") =~ interrupts=([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

fault_flood() {
	local before
	before=$(interrupts)
	weft-fault flood "$NAME" 3000
	(($(interrupts) > before))
}

fault_wild() {
	weft-fault wild "$NAME" 1
	smpquery nodeinfo "$(<"$DEVICE/ports/1/sm_lid")"
	census_has wild=1
}

fault_room() {
	weft-fault room "$NAME" 4096
	rebind
	ibv_devinfo -v | grep -E 'max_qp:\s+4096$'
}

fault_remove() {
	weft-fault remove "$NAME"
	await logged "Fatal error 1 detected"
	echo 1 >"$function/remove"
	weft-fault insert "$NAME"
	echo 1 >/sys/bus/pci/rescan
}

inject() {
	"fault_$1"
	await port_is ACTIVE
}

for name; do
	((WEFT_NODE == 0)) || check "$name" inject "$name"
	weft-barrier
	check "traffic_after_$name" pingpong
done
finish
