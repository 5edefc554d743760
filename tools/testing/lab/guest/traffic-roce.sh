# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The groups and paths of traffic.sh that need RoCE.
#
# traffic.sh assigns the variables that look unassigned here.
# shellcheck disable=SC2154

# shellcheck source=gids.sh
. ./gids.sh

readonly VLAN=7
readonly VLAN_NETWORK=198.19.107

# libibverbs loads one provider for ionic, and no other.
has_provider() {
	local -A files=([weft]=libweft_ionic-rdmav34.so [stock]=libionic-rdmav65.so)
	LD_DEBUG=files ibv_devinfo -d "$WEFT_DEVICE" 2>&1 | grep -o 'calling init: .*ionic.*' |
		tee /tmp/providers
	test "$(wc -l </tmp/providers)" = 1
	grep -q "/${files[$1]}" /tmp/providers
}

group_providers() {
	provider=$(mine "$1")
	check provider has_provider "$provider"
}

received_more_than() {
	(($(<"$PORT/hw_counters/rx_packets") > $1))
}

# ibv_req_notify_cq() only takes a note, and the doorbell waits for the next post or poll. So a
# server that arms its CQ and sleeps is not woken by the one message that would end it.
sleeps_through_a_message() {
	local tool=(ibv_rc_pingpong --ib-dev "$WEFT_DEVICE" --gid-idx "$gid" --events --iters 1)
	local before
	trap 'weft-barrier; kill $!; wait' EXIT
	if ((WEFT_NODE == server)); then
		before=$(<"$PORT/hw_counters/rx_packets")
		"${tool[@]}" &
		await tcp_listening "$TOOL_PORT" || true
		weft-barrier
		await received_more_than "$before"
		sleep 3
		grep uverbs_event_read "/proc/$!/stack"
	else
		weft-barrier
		"${tool[@]}" "node$server" &
	fi
}

# It looks for the receives to flush in the wrong slot, and reports EIO in their place.
fails_to_flush() {
	run_rping
	((WEFT_NODE != server)) || grep 'poll error -5' /tmp/rping.log
}

# The faults of the stock provider, which the server has. A case fails when its fault is fixed.
group_stock_faults() {
	check stock_provider_sleeps_through_a_message sleeps_through_a_message
	check stock_provider_fails_to_flush fails_to_flush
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
