# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The groups and paths of traffic.sh that need RoCE.

readonly PORT=$DEVICE/ports/1
readonly VLAN=7
readonly VLAN_NETWORK=198.19.107

# The provider that libibverbs loads for ionic is known by its release's private ABI number.
has_provider() {
	local -A abi=([weft]=34 [stock]=65)
	LD_DEBUG=files ibv_devinfo -d "$WEFT_DEVICE" 2>&1 | grep -o 'calling init: .*ionic.*' |
		tee /tmp/providers
	test "$(wc -l </tmp/providers)" = 1
	grep -q "libionic-rdmav${abi[$1]}.so" /tmp/providers
}

group_providers() {
	check provider has_provider "$(mine "$1")"
}

# Only the newer adapter has controller memory.
is_model() {
	local model=ionic-v1
	[[ ! -e $DEVICE/device/resource4 ]] || model=ionic
	test "$model" = "$1"
}

group_models() {
	check model is_model "$(mine "$1")"
}

# gid_of INTERFACE PATTERN: prints the index of the GID that matches.
gid_of() {
	local index
	for index in {0..15}; do
		# shellcheck disable=SC2053
		if [[ $(<"$PORT/gids/$index") == $2 && $(<"$PORT/gid_attrs/ndevs/$index") == "$1" &&
			$(<"$PORT/gid_attrs/types/$index") == "RoCE v2" ]]; then
			echo "$index"
			return
		fi
	done
	return 1
}

path_ipv6() {
	local find=(gid_of "$(rdma_interface)" '2001:0db8:*')
	check gid "${find[@]}"
	take_path 0 rdma0-ipv6 "$("${find[@]}")"
}

path_vlan() {
	local find=(gid_of "vlan$VLAN" '0000:*:ffff:*')
	ip -batch - <<-END
		link add link $(rdma_interface) name vlan$VLAN type vlan id $VLAN
		address add $VLAN_NETWORK.$((WEFT_NODE + 1))/24 dev vlan$VLAN
		link set vlan$VLAN up
	END
	check gid await "${find[@]}"
	take_path 0 $VLAN_NETWORK.1 "$("${find[@]}")"
	weft-barrier
}

has_largest_mtu() {
	[[ $(ibv_devinfo -d "$WEFT_DEVICE") =~ state:.*ACTIVE.*active_mtu:[[:space:]]*4096 ]]
}

path_jumbo() {
	ip link set "$(rdma_interface)" mtu 9000
	check mtu await has_largest_mtu
	take_path 0 rdma0 "$WEFT_GID_INDEX"
	weft-barrier
}
