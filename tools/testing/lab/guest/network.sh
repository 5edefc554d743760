# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# For guest scripts: the network interface of the first adapter, if that is RoCE.

# This outlives the RDMA device, and is empty for Soft-RoCE.
FUNCTION=$(readlink -e "/sys/class/infiniband/$WEFT_DEVICE/device" || true)

interface() {
	if [[ $FUNCTION ]]; then
		ls "$FUNCTION/net"
	else
		cat "/sys/class/infiniband/$WEFT_DEVICE/parent"
	fi
}

# An adapter that comes back has a new interface, which gets the lab's addresses again.
configure_interface() {
	local name
	name=$(interface) || return
	ip -batch - <<-END
		address replace 198.19.0.$((WEFT_NODE + 1))/24 dev $name
		address replace 2001:db8:19::$((WEFT_NODE + 1))/64 dev $name
		link set $name up
	END
}

UNMANAGED=/tmp/unmanaged

# Does what a server's network manager would, unless that file exists.
keep_interface_configured() {
	ip -oneline monitor link | while read -r; do
		: >/tmp/monitoring
		[[ -e $UNMANAGED ]] || configure_interface
	done &>/dev/null &
	# The monitor would miss an interface that came back before it had begun to listen.
	until [[ -e /tmp/monitoring ]]; do
		ip link set lo alias "probe$RANDOM"
		sleep 0.1
	done
}

# has_gid PATTERN: the kernel turns addresses into GIDs in the background.
has_gid() {
	grep -qs "$1" "/sys/class/infiniband/$WEFT_DEVICE/ports/1/gids"/{?,1?}
}

# Prints the index of the GID for the interface's IPv4 address.
ipv4_gid() {
	basename "$(grep -ls ffff:c613:00 "/sys/class/infiniband/$WEFT_DEVICE/ports/1/gids"/{?,1?})"
}
