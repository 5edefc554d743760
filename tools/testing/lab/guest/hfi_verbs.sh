#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# weft_hfi's transports under loss, on one guest with a QLE7342.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

# The packets that the two ports have sent, less those that they have received.
missing_packets() {
	local counters sum=0
	for counters in "/sys/class/infiniband/$WEFT_DEVICE"/ports/*/counters; do
		sum=$((sum + $(<"$counters/port_xmit_packets") - $(<"$counters/port_rcv_packets")))
	done
	echo "$sum"
}

# lossy PROGRAM PATTERN: the cases compare their data, and at least some packets must have been lost.
lossy() {
	local before status=0
	before=$(missing_packets)
	weft-fault loss 2
	"/opt/weft/selftests/$1" --port 1 --far-port 2 --case "$2" || status=1
	weft-fault loss 0
	echo "lost $(($(missing_packets) - before)) packets"
	(($(missing_packets) - before >= 3))
	return "$status"
}

check mixed_requests_survive_loss lossy rdma/random '*.rc_send'
check long_messages_survive_loss lossy rdma/transfer 'large.*'
check split_reads_survive_loss lossy hfi/verbs 'long_read*'
finish
