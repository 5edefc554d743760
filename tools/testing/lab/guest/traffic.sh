#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# traffic.sh GROUP[=VALUE]...
#
# Traffic between two guests, with stock tools. Node 0 serves and node 1 calls, unless the path is
# reversed. Each group is a function group_NAME, and traffic.py lists the cases that it must report.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly DEVICE=/sys/class/infiniband/$WEFT_DEVICE
readonly OTHER=$((1 - WEFT_NODE))
readonly TOOL_PORT=18515
readonly PEER=/opt/weft/selftests/rdma/peer
readonly PERFTEST=(--ib-dev "$WEFT_DEVICE" --iters 32 --CPU-freq)

# pair COMMAND...: for the tools that become the client when given a host.
pair() {
	if ((WEFT_NODE == server)); then
		serve "tcp_listening $TOOL_PORT" "$@"
	else
		call "$@" "node$server"
	fi
}

# on_client NAME COMMAND...: a case for which the other guest need only be there.
on_client() {
	if ((WEFT_NODE != server)); then
		check "$@"
	fi
	weft-barrier
}

rdma_interface() {
	local route
	route=$(ip -o route get "$(getent ahostsv4 "rdma$OTHER" | awk '{ print $1; exit }')")
	route=${route#* dev }
	echo "${route%% *}"
}

# mine VALUE,VALUE: this guest's half of a group's value.
mine() {
	local values
	IFS=, read -ra values <<<"$1"
	echo "${values[WEFT_NODE]}"
}

# These groups prove that a boot is what its name says.

is_bound() {
	local link
	link=$(readlink "/sys/class/net/$(rdma_interface)/device/driver")
	echo "bound to ${link##*/}"
	[[ ${link##*/} == "$1" ]]
}

group_drivers() {
	check driver is_bound "$(mine "$1")"
}

group_cpus() {
	check cpus test "$(nproc)" = "$1"
}

group_iommu() {
	check iommu grep -x DMA "$DEVICE/device/iommu_group/type"
}

# The pingpong tools sample one byte a page, and a mismatch does not change their exit status.
pingpong() {
	local output
	output=$(pair "ibv_$1_pingpong" --ib-dev "$WEFT_DEVICE" ${gid:+--gid-idx "$gid"} --chk \
		--iters 64 "${@:2}" 2>&1) || output+=$'\ninvalid exit status'
	echo "$output"
	[[ $output == *" iters in "* && $output != *invalid* ]]
}

# In these two, the value is a list of transports.
group_pingpong() {
	local transport
	for transport in ${1//,/ }; do
		check "${transport}_pingpong" pingpong "$transport"
	done
}

group_events() {
	local transport
	for transport in ${1//,/ }; do
		check "${transport}_pingpong_events" pingpong "$transport" --events
	done
}

# perftest checks completions but not data. The peer group does that for the same operations.
group_perftest() {
	local tool options
	for tool in {send,write,read,atomic}_{bw,lat}; do
		options=("${PERFTEST[@]}" ${gid:+--gid-index "$gid"})
		[[ $tool != @(read|atomic)_* ]] || options+=(${reads:+--outs "$reads"})
		check "ib_$tool" pair "ib_$tool" "${options[@]}"
	done
}

# perftest asks its device for as many outstanding reads as the peer's has, which may be too many.
group_reads() {
	reads=$1
}

perftest_cm() {
	if ((WEFT_NODE == server)); then
		serve cm_listening "$1" "${PERFTEST[@]}" --rdma_cm
	else
		call "$1" "${PERFTEST[@]}" --rdma_cm "$server_address"
	fi
}

group_perftest_cm() {
	local tool
	for tool in {send,write,read,atomic}_bw; do
		check "ib_${tool}_cm" perftest_cm "ib_$tool"
	done
}

peer() {
	local role=()
	((WEFT_NODE == server)) || role=(--connect "node$server")
	# Without this the client could reach a server of the last call, just as it exits.
	weft-barrier
	$PEER -d "$WEFT_DEVICE" ${gid:+-g "$gid"} "${role[@]}" "$@"
}

# The value is a list of the beginnings of its cases' names.
group_peer() {
	local start
	for start in ${1//,/ }; do
		include peer. peer --case "traffic.$start*"
	done
}

group_loss() {
	on_client loss_on weft-fault loss "$1"
	include lossy. peer --lossy --case 'traffic.*'
	weft-barrier
	on_client loss_off weft-fault loss 0
}

# The value names an Arbel, which then takes no read's response for the ACK of a send. Unless it
# ends in ",retries", no request may be sent twice.
group_explicit_acks() {
	local options=(--case 'sends_between_reads.*')
	[[ $1 != *,retries ]] || options+=(--lossy)
	on_client explicit_acks_on weft-fault explicit-acks "${1%,retries}" 1
	include peer. peer "${options[@]}"
}

run_rping() {
	local options=(-a "$server_address" -C 20 -S 4000 -V)
	if ((WEFT_NODE == server)); then
		serve cm_listening rping -s "${options[@]}" 2>&1 | tee /tmp/rping.log
	else
		# rping can end with status 0 after a failure, so count the rounds that it validated.
		{ call rping -c -v "${options[@]}" >/tmp/rounds; } 2>&1 | tee /tmp/rping.log
		test "$(grep -c '^ping data: rdma-ping-' /tmp/rounds)" = 20
	fi
}

# The known issue stock-ionic-fails-to-flush makes that provider end with an error.
rping_ends_cleanly() {
	run_rping
	[[ ${provider:-} == stock ]] || ! grep 'poll error' /tmp/rping.log
}

group_rping() {
	check rping rping_ends_cleanly
}

# take_path SERVER ADDRESS GID: sets the way that the groups to come will take.
take_path() {
	server=$1 server_address=$2 gid=$3
	[[ $(<"$DEVICE/ports/1/link_layer") == Ethernet ]] || gid=
}

path_reverse() {
	take_path 1 rdma1 "$WEFT_GID_INDEX"
}

# The groups after this one take the path that it names, which their cases' names begin with.
group_then() {
	ktap_prefix=$1.
	"path_$1"
}

# shellcheck source=traffic-infiniband.sh
. ./traffic-infiniband.sh
# shellcheck source=traffic-roce.sh
. ./traffic-roce.sh

take_path 0 rdma0 "$WEFT_GID_INDEX"
for group; do
	name=${group%%=*}
	"group_$name" "${group#"$name"=}"
done
finish
