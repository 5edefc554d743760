#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# mlx5.sh CASE...
#
# What only ConnectX has, between two guests: XRC, DC, on-demand paging and UCX's own transports.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly TOOL_PORT=18515 UCX_PORT=13337 FABRIC_PORT=47592
gid=
[[ $(<"/sys/class/infiniband/$WEFT_DEVICE/ports/1/link_layer") != Ethernet ]] || gid=$WEFT_GID_INDEX

# pair PORT COMMAND...: for the tools that become the client when given a host.
pair() {
	if ((WEFT_NODE)); then
		call "${@:2}" node0
	else
		serve "tcp_listening $1" "${@:2}"
	fi
}

# A mismatch in the data does not change the exit status.
pingpong() {
	pair "$TOOL_PORT" "ibv_$1_pingpong" -d "$WEFT_DEVICE" ${gid:+-g "$gid"} -n 32 "${@:2}" 2>&1 |
		tee /tmp/pingpong
	grep -q " iters in " /tmp/pingpong
	! grep -q invalid /tmp/pingpong
}

perftest() {
	local tool
	for tool in $1; do
		pair "$TOOL_PORT" "ib_${tool}_bw" -d "$WEFT_DEVICE" ${gid:+-x "$gid"} -n 32 -F "${@:2}"
	done
}

# fabric SETTING...: -c compares the data.
fabric() {
	pair "$FABRIC_PORT" env FI_UNIVERSE_SIZE=16 "$@" \
		fi_pingpong -p 'verbs;ofi_rxm' -d "$WEFT_DEVICE" -e rdm -c -I 5 -S 65536
}

# ucx TRANSPORT SETTING...: that transport must be the one that carries the data.
ucx() {
	local test
	for test in tag_bw ucp_put_bw ucp_get; do
		pair "$UCX_PORT" env -u UCX_TLS -u UCX_NET_DEVICES "${@:2}" UCX_LOG_LEVEL=info \
			ucx_perftest -P 0 -t "$test" -s 100000 -n 20 -w 2 -f 2>&1 | tee /tmp/ucx
		grep -q "cfg#.*($1/$WEFT_DEVICE:1" /tmp/ucx
		[[ $(</tmp/ucx) != *@(ERROR|WARN)* ]]
	done
}

# mpi TRANSPORTS: the ranks have no other way to each other, and compare every byte.
mpi() {
	local status=0
	if ((WEFT_NODE == 0)); then
		limited mpirun -n 2 -x "UCX_TLS=self,$1" ./mpi_check pairs 1048576 |
			tee /tmp/job || status=$?
		grep -qx "pairs: 43 sizes are right on 2 ranks" /tmp/job || status=1
	fi
	weft-barrier
	return "$status"
}

run_case() {
	case $1 in
	timestamps) pingpong rc --chk --ts ;;
	data_in_cqes) pingpong rc --chk --size 20 ;;
	odp_explicit) pingpong rc --chk --size 65536 --odp ;;
	odp_implicit) pingpong rc --chk --size 65536 --odp --iodp ;;
	odp_perftest) perftest "send write read atomic" --odp ;;
	xrc_pingpong)
		pair "$TOOL_PORT" ibv_xsrq_pingpong -d "$WEFT_DEVICE" ${gid:+-g "$gid"} -n 32
		;;
	xrc_perftest) perftest "send write read atomic" -c XRC ;;
	dc_perftest) perftest "send write read atomic" -c DC ;;
	libfabric) fabric ;;
	libfabric_xrc) fabric FI_VERBS_PREFER_XRC=1 FI_OFI_RXM_USE_SRX=1 ;;
	ucx_default) ucx rc_mlx5 ;;
	ucx_dc) ucx dc_mlx5 UCX_TLS=dc_mlx5 ;;
	ucx_ud) ucx ud_mlx5 UCX_TLS=ud_mlx5 ;;
	mpi_rc) mpi rc_x ;;
	mpi_dc) mpi dc_x ;;
	mpi_ud) mpi ud_x ;;
	*) echo "no such case" && false ;;
	esac
}

for name; do
	check "$name" run_case "$name"
done
finish
