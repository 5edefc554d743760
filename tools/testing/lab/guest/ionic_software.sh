#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# ionic_software.sh CASE...
#
# Software that has run into a peculiarity of the adapter, between two guests and with no settings.
# Node 1 has version 1 firmware.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly UCX_PORT=13337 SMC_PORT=4100 FABRIC_PORT=47592 MESSAGES=20 MESSAGE_SIZE=4096
readonly COUNTERS=/sys/class/infiniband/$WEFT_DEVICE/ports/1/hw_counters

# over_rdma BYTES COMMAND...: at least so much must leave as RoCE, and not by way of TCP.
over_rdma() {
	local before
	echo 0 >"$COUNTERS/lifespan"
	before=$(<"$COUNTERS/tx_bytes")
	"${@:2}"
	(($(<"$COUNTERS/tx_bytes") - before >= $1))
}

# pair PORT SERVER COMMAND...: the client is also given SERVER.
pair() {
	if ((WEFT_NODE)); then
		call "${@:3}" "$2"
	else
		serve "tcp_listening $1" "${@:3}"
	fi
}

# The lab's own variables only keep UCX off the management network. It does not compare the data.
ucx_sends_datagrams() {
	over_rdma $((MESSAGES * MESSAGE_SIZE)) pair "$UCX_PORT" node0 \
		ucx_perftest -P 0 -t tag_lat -w 2 -f -n "$MESSAGES" -s "$MESSAGE_SIZE"
}

smc_needs_no_fallback() {
	modprobe smc
	over_rdma $((10 * 65536)) pair "$SMC_PORT" rdma0 python3 -IS ionic_smc.py
}

libfabric_needs_no_setting() {
	over_rdma $((5 * MESSAGE_SIZE)) pair "$FABRIC_PORT" node0 \
		fi_pingpong -p 'verbs;ofi_rxm' -e rdm -d "$WEFT_DEVICE" -I 5 -S "$MESSAGE_SIZE" -c
	[[ $(weftctl status) != *FI_UNIVERSE_SIZE* ]]
}

qps() {
	[[ -e /tmp/ionic_qps ]] || gcc -Wall -Werror -o /tmp/ionic_qps ionic_qps.c -libverbs
	/tmp/ionic_qps "$@"
}

rate_can_be_limited() {
	qps rate-limit "$WEFT_GID_INDEX"
}

version_1_avoids_every_512th_number() {
	((WEFT_NODE)) || return 0
	qps numbers >/tmp/numbers
	[[ $(grep -xE '51[012]|102[234]' /tmp/numbers | xargs) == '510 512 1022 1024' ]]
}

# These guests have neither an IOMMU nor a CMA area.
long_page_list_is_refused_with_advice() {
	((WEFT_NODE == 0)) || return 0
	if /opt/weft/selftests/ionic/large --device "$WEFT_DEVICE"; then
		return 1
	fi
	logged 'use huge pages'
}

for name; do
	check "$name" "$name"
	weft-barrier
done
finish
