#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What `make demo` runs on both guests. Node 0 is the server and node 1 the client.
set -eu

# Both tools meet their peer on this TCP port.
readonly PORT=18515

show() {
	echo "\$ $*"
	"$@"
}

between_guests() {
	if ((WEFT_NODE == 0)); then
		"$@" >/dev/null &
		until [[ $(ss -Hltn sport $PORT) ]]; do
			kill -0 $!
			sleep 0.1
		done
		weft-barrier
		wait $!
	else
		weft-barrier
		show "$@" node0
	fi
}

if ((WEFT_NODE == 0)); then
	show dkms status
	show lspci -k -d 15b3:
	show ibstat
fi
between_guests ibv_rc_pingpong --ib-dev "$WEFT_DEVICE" --events
between_guests ib_write_bw --ib-dev "$WEFT_DEVICE" --iters 1000 --CPU-freq
