#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# mpi.sh CASE...
#
# Open MPI between two guests, over PSM, PSM2 or the verbs, and libfabric. mpi.py prepares its
# folder, which must hold mpi_check.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

CASE_SECONDS=${CASE_SECONDS:-240}
# shellcheck source=ktap.sh
. ./ktap.sh

readonly FABRIC_PORT=47592
readonly KiB=1024 MiB=1048576
readonly DEVICE=/sys/class/infiniband/$WEFT_DEVICE

# PSM would put a process and its receive thread on one processor, and leave a file after a crash.
export IPATH_NO_CPUAFFINITY=1 IPATH_NO_BACKTRACE=1 HFI_NO_CPUAFFINITY=1
readonly PRELOAD=LD_PRELOAD=libweft-psm-align.so.1

# pingpong PROVIDER BYTES OPTION...: -c compares the data.
pingpong() {
	local command=(env "$PRELOAD" fi_pingpong -p "$1" -e rdm -c -I 5 -S "${@:2}")
	if ((WEFT_NODE)); then
		call "${command[@]}" node0
	else
		serve "tcp_listening $FABRIC_PORT" "${command[@]}"
	fi
}

# job RANKS VERDICT ARG...: node 0 starts it with the caller's `options`, and half of the ranks on
# each guest.
job() {
	local ranks=$1 verdict=$2 status=0
	shift 2
	if ((WEFT_NODE == 0)); then
		limited mpirun --bind-to none -n "$ranks" \
			--host "node0:$((ranks / 2)),node1:$((ranks / 2))" "${options[@]}" \
			./mpi_check "$@" | tee /tmp/job || status=$?
		grep -qx "$1: $verdict sizes are right on $ranks ranks" /tmp/job || status=1
	fi
	weft-barrier
	return "$status"
}

# over_psm RANKS VERDICT SETTINGS ARG...
over_psm() {
	local setting options=(--mca pml cm --mca mtl psm --mca btl self -x "$PRELOAD")
	for setting in $3 IPATH_NO_CPUAFFINITY IPATH_NO_BACKTRACE; do
		options+=(-x "$setting")
	done
	job "$1" "$2" "${@:4}"
	((WEFT_NODE)) || grep -qx "contexts in use on this host: 1" /tmp/job
}

# over_psm2 VERDICT ARG...
over_psm2() {
	local options=(--mca pml cm --mca mtl psm2 --mca btl self -x HFI_NO_CPUAFFINITY)
	job 2 "$@"
}

# over_verbs VERDICT ARG...: the ranks have no other way to each other. Debian's openib cannot
# connect over RoCE, so verbs are reached there through libfabric.
over_verbs() {
	local options=(--mca pml ob1 --mca btl "self,openib" --mca btl_openib_allow_ib 1
		--mca btl_openib_warn_no_device_params_found 0)
	if [[ $(<"/sys/class/infiniband/$WEFT_DEVICE/ports/1/link_layer") == Ethernet ]]; then
		options=(--mca pml cm --mca mtl ofi --mca btl self
			--mca mtl_ofi_provider_include verbs -x FI_PROVIDER=verbs -x FI_UNIVERSE_SIZE=2)
	fi
	job 2 "$@"
}

# Omni-Path has no InfiniBand counters.
bytes_sent() {
	if [[ -e $DEVICE/hw_counters/DcXmitFlits ]]; then
		echo $((8 * $(<"$DEVICE/hw_counters/DcXmitFlits")))
	else
		echo $((4 * $(<"$DEVICE/ports/1/counters/port_xmit_data")))
	fi
}

# crossing BYTES COMMAND...: the data must have left by this guest's adapter.
crossing() {
	local bytes=$1 before sent
	shift
	before=$(bytes_sent)
	"$@"
	sent=$(($(bytes_sent) - before))
	echo "the port sent $sent bytes"
	((sent >= bytes))
}

# The manual's steps, with none of the settings above.
by_the_manual() (
	local options=(-x "$PRELOAD" --mca pml cm --mca mtl psm)
	unset IPATH_NO_CPUAFFINITY IPATH_NO_BACKTRACE
	ulimit -l unlimited
	job 2 47 pairs
)

run_case() {
	case $1 in
	fi_pingpong_short) crossing 320 pingpong psm 64 -m tagged ;;
	fi_pingpong_long) crossing $((5 * MiB)) pingpong psm "$MiB" -m tagged ;;
	# With its defaults, libfabric asks for a larger CQ than any other program here.
	fi_pingpong_verbs) crossing $((20 * KiB)) pingpong 'verbs;ofi_rxm' 4096 -d "$WEFT_DEVICE" ;;
	mpi_by_the_manual) crossing $((13 * MiB)) by_the_manual ;;
	mpi_pairs) crossing $((13 * MiB)) over_psm 2 47 "" pairs ;;
	mpi_allreduce) crossing $((2 * MiB)) over_psm 2 7 "" allreduce ;;
	# Two ranks of each guest share a context.
	mpi_shared) crossing $((6 * MiB)) over_psm 4 43 PSM_RANKS_PER_CONTEXT=2 pairs "$MiB" ;;
	mpi_pio_only)
		crossing $((384 * KiB)) over_psm 2 37 "PSM_SDMA=0 PSM_TID=0" pairs $((128 * KiB))
		;;
	# Not PSM_SDMA=always, with which PSM waits for an envelope that it has not sent. On this
	# path it also aborts, before it calls the driver, unless a buffer is aligned to four bytes.
	mpi_eager_sdma)
		crossing $((3 * MiB)) over_psm 2 43 "PSM_MQ_EAGER_SDMA_SZ=1 PSM_TID=0" pairs "$MiB" 4
		;;
	mpi_checksum) crossing $((3 * MiB)) over_psm 2 43 PSM_CHECKSUM=1 pairs "$MiB" ;;
	psm2_pingpong_short) crossing 320 pingpong psm2 64 -m tagged ;;
	psm2_pingpong_long) crossing $((5 * MiB)) pingpong psm2 "$MiB" -m tagged ;;
	psm2_pairs) crossing $((13 * MiB)) over_psm2 47 pairs ;;
	psm2_allreduce) crossing $((2 * MiB)) over_psm2 7 allreduce ;;
	verbs_pairs) over_verbs 47 pairs ;;
	verbs_allreduce) over_verbs 7 allreduce ;;
	*) echo "no such case" && false ;;
	esac
}

for name; do
	check "$name" run_case "$name"
done
finish
