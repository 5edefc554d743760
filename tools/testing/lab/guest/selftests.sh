#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# selftests.sh [ARG]...
#
# Runs the selftests on the last guest. Any other is there to keep the subnet manager running.

# shellcheck source=network.sh
. ./network.sh

# A RoCE port gets every kind of address, and what a server's network manager would do for it.
prepare_roce() {
	ip -batch - <<-END || return
		link add link $(interface) name vlan5 type vlan id 5
		address add 198.19.105.1/24 dev vlan5
		address add 2001:db8:105::1/64 dev vlan5
		link set vlan5 up
	END
	until has_gid ffff:c613:6901 && has_gid 2001:0db8:0105; do
		sleep 0.1
	done
	keep_interface_configured
}

status=0
if ((WEFT_NODE == WEFT_NODES - 1)); then
	if [[ $(<"/sys/class/infiniband/$WEFT_DEVICE/ports/1/link_layer") == Ethernet ]]; then
		prepare_roce || status=$?
	fi
	/opt/weft/selftests/run_kselftest.sh "$@" || status=$?
fi
weft-barrier
exit $status
