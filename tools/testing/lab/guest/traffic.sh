#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# traffic.sh GROUP[=VALUE]...
#
# Traffic between two guests, with stock tools. Node 0 serves and node 1 calls. Each group is a
# function group_NAME, and test_traffic.py lists the cases that it must report.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly DEVICE=/sys/class/infiniband/$WEFT_DEVICE
readonly OTHER=$((1 - WEFT_NODE))
readonly TOOL_PORT=18515
readonly PEER=/opt/weft/selftests/rdma/peer

# pair COMMAND...: for the tools that become the client when given a host.
pair() {
	if ((WEFT_NODE == 0)); then
		serve "tcp_listening $TOOL_PORT" "$@"
	else
		call "$@" node0
	fi
}

# on_client NAME COMMAND...: a case for which the other guest need only be there.
on_client() {
	if ((WEFT_NODE == 1)); then
		check "$@"
	fi
	weft-barrier
}

ipoib_interface() {
	local route
	route=$(ip -o route get "$(getent ahostsv4 "rdma$OTHER" | awk '{ print $1; exit }')")
	route=${route#* dev }
	echo "${route%% *}"
}

# These groups prove that a boot is what its name says.

is_bound() {
	local link
	link=$(readlink "$DEVICE/device/driver")
	echo "bound to ${link##*/}"
	[[ ${link##*/} == "$1" ]]
}

# The value is the driver of each guest.
group_drivers() {
	local drivers
	IFS=, read -ra drivers <<<"$1"
	check driver is_bound "${drivers[WEFT_NODE]}"
}

group_iommu() {
	check iommu grep -x DMA "$DEVICE/device/iommu_group/type"
}

group_intx() {
	check intx grep -E "^ *$(<"$DEVICE/device/irq"):.*IO-APIC.*(arbel|mthca)" /proc/interrupts
}

group_one_port() {
	check one_port test "$(ls "$DEVICE/ports")" = 1
}

# The pingpong tools sample one byte a page, and a mismatch does not change their exit status.
pingpong() {
	local output
	output=$(pair "ibv_$1_pingpong" --ib-dev "$WEFT_DEVICE" --chk --iters 64 "${@:2}" 2>&1) ||
		output+=$'\ninvalid exit status'
	echo "$output"
	[[ $output == *" iters in "* && $output != *invalid* ]]
}

group_pingpong() {
	local transport
	for transport in rc uc ud srq; do
		check "${transport}_pingpong" pingpong "$transport"
		check "${transport}_pingpong_events" pingpong "$transport" --events
	done
}

group_second_port() {
	check rc_pingpong_port_2 pingpong rc --events --ib-port 2
}

# perftest checks completions but not data. The peer group does that for the same operations.
group_perftest() {
	local tool
	for tool in {send,write,read,atomic}_{bw,lat}; do
		check "ib_$tool" pair "ib_$tool" --ib-dev "$WEFT_DEVICE" --iters 32 --CPU-freq
	done
}

peer() {
	local role=()
	((WEFT_NODE == 0)) || role=(--connect node0)
	$PEER -d "$WEFT_DEVICE" "${role[@]}" "$@"
}

group_peer() {
	include peer. peer
}

group_loss() {
	on_client loss_on weft-fault loss "$1"
	include lossy. peer --lossy
	weft-barrier
	on_client loss_off weft-fault loss 0
}

run_rping() {
	local options=(-a rdma0 -C 20 -S 4000 -V)
	if ((WEFT_NODE == 0)); then
		serve cm_listening rping -s "${options[@]}"
	else
		# rping can end with status 0 after a failure, so count the rounds that it validated.
		test "$(call rping -c -v "${options[@]}" | grep -c '^ping data: rdma-ping-')" = 20
	fi
}

mckey_joined() {
	grep -q 'joined dgid' /tmp/mckey.log
}

run_mckey() {
	local mckey=(stdbuf -oL mckey -m 239.1.2.3 -b "rdma$WEFT_NODE" -C 10 -S 1000)
	if ((WEFT_NODE == 0)); then
		trap 'cat /tmp/mckey.log' EXIT
		serve mckey_joined "${mckey[@]}" >/tmp/mckey.log
	else
		call "${mckey[@]}" -s
	fi
}

group_cm() {
	check rping run_rping
	check mckey run_mckey
}

set_ipoib_mode() {
	local interface status=0
	interface=$(ipoib_interface)
	{ echo "$1" >"/sys/class/net/$interface/mode" && ip link set "$interface" mtu "$2"; } || status=1
	weft-barrier
	# A neighbour entry from before still says which modes the other guest had then.
	ip neighbour flush dev "$interface"
	grep -x "$1" "/sys/class/net/$interface/mode"
	return "$status"
}

# run_ping MTU DESTINATION...
#
# The exit status says that five replies came, and late ones may make it more. ping compares the
# payload too, but a mismatch does not change that status.
run_ping() {
	ping -c 5 -i 0.05 -w 30 -M "do" -s $(($1 - 28)) -p 5aa5c33c0f "${@:2}" | tee /tmp/ping.log
	! grep -q "wrong data" /tmp/ping.log
}

# The client's random bytes come back from an echo server, so both directions are compared.
run_tcp() {
	if ((WEFT_NODE == 0)); then
		serve "tcp_listening 5001" socat -b 65536 -t 60 TCP4-LISTEN:5001,reuseaddr EXEC:cat
	else
		head -c 4M /dev/urandom >/tmp/sent
		call socat -b 65536 -t 60 - TCP4:rdma0:5001 </tmp/sent >/tmp/returned
		cmp /tmp/sent /tmp/returned
	fi
}

has_ipoib_connection() {
	rdma resource show qp | grep 'type RC state RTS.*ib_ipoib'
}

group_ipoib() {
	local setting mode mtu
	for setting in connected:65520 datagram:2044; do
		mode=${setting%:*} mtu=${setting#*:}
		check "ipoib_${mode}_mode" set_ipoib_mode "$mode" "$mtu"
		weft-barrier
		check "ipoib_${mode}_ping" run_ping "$mtu" "rdma$OTHER"
		check "ipoib_${mode}_tcp" run_tcp
		if [[ $mode == connected ]]; then
			check ipoib_connected_uses_rc has_ipoib_connection
		fi
		weft-barrier
	done

	# Only node 0 answers the all-hosts group, so what comes back has crossed the switch.
	echo "$WEFT_NODE" >/proc/sys/net/ipv4/icmp_echo_ignore_broadcasts
	weft-barrier
	on_client ipoib_multicast_ping run_ping "$mtu" -I "$(ipoib_interface)" 224.0.0.1
}

discover() {
	limited ibnetdiscover | tee /tmp/topology
	test "$(grep -c ^Switch /tmp/topology)" = 1
	test "$(grep -c ^Ca /tmp/topology)" = 2
	grep -q '^Ca.*"node0 ' /tmp/topology
	grep -q '^Ca.*"node1 ' /tmp/topology
}

# counter NAME LID
counter() {
	limited perfquery "$2" 1 | sed -n "s/^$1:\.*//p"
}

# counter_follows_traffic NAME LID
counter_follows_traffic() {
	local before after
	before=$(counter "$@")
	ping -q -c 50 -i 0.01 -w 30 "rdma$OTHER"
	after=$(counter "$@")
	echo "$1 went from $before to $after"
	((after - before >= 50))
}

group_diags() {
	on_client ibnetdiscover discover
	on_client perfquery_local counter_follows_traffic PortXmitPkts "$(<"$DEVICE/ports/1/lid")"
	on_client perfquery_remote counter_follows_traffic PortRcvPkts "$(<"$DEVICE/ports/1/sm_lid")"
}

run_osmtest() {
	limited osmtest --flow "$1" --inventory /tmp/inventory -l /tmp/osmtest.log |
		tee /tmp/osmtest.out
	grep -q 'OSMTEST: TEST ".*" PASS' /tmp/osmtest.out
}

group_osmtest() {
	on_client osmtest_inventory run_osmtest c
	CASE_SECONDS=300 on_client osmtest_all run_osmtest a
}

for group; do
	name=${group%%=*}
	"group_$name" "${group#"$name"=}"
done
finish
