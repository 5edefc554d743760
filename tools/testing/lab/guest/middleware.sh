#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# UCX, libfabric and Open MPI between two guests, with the settings of the manual's middleware page.
# test_middleware.py puts the MPI example in its folder.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly UCX_PORT=13337 FABRIC_PORT=47592

# pair PORT COMMAND...
pair() {
	if ((WEFT_NODE)); then
		call "${@:2}" node0
	else
		serve "tcp_listening $1" "${@:2}"
	fi
}

# ucx_perftest compares no data, which the MPI job does for it.
ucx() {
	pair "$UCX_PORT" ucx_perftest -P 0 -t tag_lat -w 2 -n 20 -s 65536 -f
}

# libfabric [OPTION]...
libfabric() {
	FI_UNIVERSE_SIZE=16 pair "$FABRIC_PORT" fi_pingpong -e rdm -I 5 -S 65536 -c "$@"
}

# mpi [OPTION]...
mpi() {
	((WEFT_NODE)) || limited mpirun -n 2 "$@" ./ring
}

# Each of them could reach the other guest by TCP.
fails_without_the_adapter() {
	local status=0
	ulimit -c 0
	"$@" || status=$?
	((WEFT_NODE || (status && status != 124)))
}

# step NAME COMMAND...
step() {
	check "$@"
	weft-barrier
}

step ucx ucx
step libfabric libfabric -p 'verbs;ofi_rxm' -d "$WEFT_DEVICE"
step mpi_over_ucx mpi
step mpi_over_libfabric mpi -x FI_UNIVERSE_SIZE=16 --mca pml cm --mca mtl ofi \
	--mca opal_common_ofi_provider_include verbs

mv /dev/infiniband /dev/hidden
step ucx_has_no_fallback fails_without_the_adapter ucx
step libfabric_has_no_fallback fails_without_the_adapter libfabric
step mpi_has_no_fallback fails_without_the_adapter mpi
mv /dev/hidden /dev/infiniband
finish
