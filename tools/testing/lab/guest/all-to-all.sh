#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Each guest exchanges checked data with every other, one of them in each round.
set -eu -o pipefail

for ((step = 1; step < WEFT_NODES; step++)); do
	rping -s -p $((7200 + step)) -a "rdma$WEFT_NODE" -C 3 -S 60000 -V &
	until [[ $(rdma resource show cm_id) == *"LISTEN"*":$((7200 + step)) "* ]]; do
		sleep 0.2
	done
	weft-barrier
	rping -c -p $((7200 + step)) -a "rdma$(((WEFT_NODE + step) % WEFT_NODES))" -C 3 -S 60000 -V
	wait $!
done
echo "reached $((step - 1)) guests"
