#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Runs qp_life.c between two marks in the command record.
set -eu

# shellcheck source=gids.sh
. ./gids.sh

# Starts a phase at a moment when neither guest is doing anything.
mark() {
	weft-barrier
	((WEFT_NODE != 0)) || weft-fault mark "$1"
	weft-barrier
}

# Both guests get the same addresses and neighbours, so that their packet headers can be compared.
paths=()
add_path() {
	local interface=$1 source=$2 neighbour=$3 gid=$4
	ip address add "$source" dev "$interface"
	ip neighbour add "${neighbour#::ffff:}" lladdr 02:00:00:00:aa:bb dev "$interface"
	until gid_of "$interface" "$gid" >/tmp/gid; do
		sleep 0.1
	done
	paths+=("$(</tmp/gid)" "$neighbour")
}

if [[ $(<"$PORT/link_layer") == Ethernet ]]; then
	interface=$(<"$PORT/gid_attrs/ndevs/$WEFT_GID_INDEX")
	ip link add link "$interface" name vlan7 up type vlan id 7
	for name in "$interface":1 vlan7:2; do
		net=${name#*:}
		add_path "${name%:*}" "198.19.20$net.9/24" "::ffff:198.19.20$net.77" "*:c613:c?09"
		add_path "${name%:*}" "2001:db8:20$net::9/64" "2001:db8:20$net::77" "2001:0db8:020*"
	done
fi

echo 2 >/proc/sys/vm/nr_hugepages
gcc -Wall -Werror -o qp_life qp_life.c -libverbs
mark life
./qp_life "${paths[@]}"
mark removal
