#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Takes a TrueScale link through its life between two marks in the command record, as its own
# subnet manager.
set -eu

readonly PORTS=/sys/class/infiniband/$WEFT_DEVICE/ports
# Both drivers stop QDR's adaptation 4 s after training, ib_qib on a timer that runs every 5 s.
readonly SETTLE_SECONDS=12

# Starts a phase at a moment when neither guest is doing anything.
mark() {
	weft-barrier
	((WEFT_NODE != 0)) || weft-fault mark "$1"
	weft-barrier
}

# reaches FILE VALUE
reaches() {
	until [[ $(<"$1") == *"$2" ]]; do
		sleep 0.1
	done
}

settle() {
	local port
	for port in "$PORTS"/*; do
		reaches "$port/state" INIT
	done
	sleep $SETTLE_SECONDS
}

set_port() {
	ibportstate -D 0 1 "$@" >/dev/null
}

settle
mark life
set_port lid 8 lmc 2
set_port mtu 4
set_port vls 1
set_port arm
set_port active
reaches "$PORTS/1/state" ACTIVE

weft-fault link "node$WEFT_NODE.0" 1 down
reaches "$PORTS/1/state" DOWN
sleep 1
weft-fault link "node$WEFT_NODE.0" 1 up
settle
mark removal
