#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# UCX between two InfiniBand guests, over each of its transports for plain verbs.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly UCX_PORT=13337

# UCX is allowed no way but this adapter. ucx_perftest does not compare the data.
ucx_pair() {
	local command=(env "UCX_NET_DEVICES=$WEFT_DEVICE:1" "UCX_TLS=$1" ucx_perftest -P 0 -f
		-t tag_lat -w 2 -n 20 -s "$2")
	if ((WEFT_NODE)); then
		call "${command[@]}" node0
	else
		serve "tcp_listening $UCX_PORT" "${command[@]}"
	fi
}

check rc_short ucx_pair rc_verbs,ud_verbs 8
check rc_long ucx_pair rc_verbs,ud_verbs 65536
check ud ucx_pair ud_verbs 4096
finish
