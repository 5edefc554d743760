#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# An adapter whose CQs are too small for libfabric's defaults must say which setting works.
#
# shellcheck disable=SC2317 # check() calls the cases

# shellcheck source=ktap.sh
. ./ktap.sh

readonly FABRIC_PORT=47592

pingpong() {
	local command=(fi_pingpong -p 'verbs;ofi_rxm' -e rdm -d "$WEFT_DEVICE" -I 5 -S 64 -c)
	if ((WEFT_NODE)); then
		call "${command[@]}" node0
	else
		serve "tcp_listening $FABRIC_PORT" "${command[@]}"
	fi
}

advised_peers() {
	weftctl status | grep -oP 'set FI_UNIVERSE_SIZE .* up to \K\d+'
}

refusal_says_what_to_set() {
	if RDMAV_DRIVERS=weft_arbel pingpong 2>/tmp/refusal; then
		return 1
	fi
	# The client gives up with its server, before it has asked for a CQ.
	((WEFT_NODE)) || grep "set FI_UNIVERSE_SIZE .* up to $(advised_peers)\." /tmp/refusal
}

advice_works() {
	local peers
	peers=$(advised_peers)
	FI_UNIVERSE_SIZE=$peers pingpong
}

check refusal_says_what_to_set refusal_says_what_to_set
weft-barrier
check advice_works advice_works
finish
