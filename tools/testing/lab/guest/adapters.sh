#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What the lab keeps working round its adapters. Both guests have two of each kind.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

# connects ADDRESS: from empty neighbour caches, where the wrong adapter could answer first.
connects() {
	local port
	for port in 7201 7202 7203; do
		ip neighbour flush to 198.18.0.0/15
		if ((WEFT_NODE == 0)); then
			serve cm_listening rping -s -a "$1" -p "$port" -C 1 -V
		else
			call rping -c -a "$1" -p "$port" -C 1 -V
		fi
		weft-barrier
	done
}

replaced() {
	[[ $(pidof opensm) != @(""|"$1") ]]
}

subnet_returns() {
	local before
	if ((WEFT_NODE == 0)); then
		before=$(pidof opensm)
		weft-fault fatal node0.0
		await replaced "$before"
		await ping -c 1 -w 1 rdma1
		(($(stat -c %s /var/log/opensm.log) < 1 << 20))
	fi
	weft-barrier
}

for address in 198.18.{0,1}.1 198.19.{0,1}.1; do
	check "connects_to_$address" connects "$address"
done
check subnet_returns subnet_returns
check connects_after_recovery connects 198.18.0.1
finish
