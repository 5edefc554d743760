#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# ionic_software.sh CASE...
#
# Software that has run into a peculiarity of the adapter, between two guests and with no settings.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly UCX_PORT=13337 MESSAGES=20 MESSAGE_SIZE=4096
readonly COUNTERS=/sys/class/infiniband/$WEFT_DEVICE/ports/1/hw_counters

# over_rdma BYTES COMMAND...: at least so much must leave as RoCE, and not by way of TCP.
over_rdma() {
	local before
	echo 0 >"$COUNTERS/lifespan"
	before=$(<"$COUNTERS/tx_bytes")
	"${@:2}"
	(($(<"$COUNTERS/tx_bytes") - before >= $1))
}

# Naming the device only keeps UCX off the lab's own network. It does not compare the data.
ucx_perftest_pair() {
	local command=(env "UCX_NET_DEVICES=$WEFT_DEVICE:1" ucx_perftest -P 0 -t tag_lat -w 2 -f
		-n "$MESSAGES" -s "$MESSAGE_SIZE")
	if ((WEFT_NODE)); then
		call "${command[@]}" node0
	else
		serve "tcp_listening $UCX_PORT" "${command[@]}"
	fi
}

ucx_sends_datagrams() {
	over_rdma $((MESSAGES * MESSAGE_SIZE)) ucx_perftest_pair
}

for name; do
	check "$name" "$name"
done
finish
