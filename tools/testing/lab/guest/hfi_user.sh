#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# hfi_user.sh STEP...
#
# The user contexts of weft_hfi. The last guest needs two ports; the first runs the subnet manager.
# A step is one of the selftests in hfi/, perhaps with ":PATTERN" for its cases, or a function below.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly SELFTESTS=/opt/weft/selftests/hfi

# example SIZE OPTION...: between the two ports.
example() {
	local size=$1 ports=(/sys/class/infiniband/qib*/ports/*) sides=() address port unit
	shift
	for port in "${ports[@]}"; do
		unit=${port#*/qib}
		sides+=("--unit=${unit%%/*} --port=${port##*/}")
	done
	# shellcheck disable=SC2086
	exec 3< <(limited weft-hfi-pingpong ${sides[1]} "$@")
	read -r address _ <&3
	# shellcheck disable=SC2086
	limited weft-hfi-pingpong ${sides[0]} --count 100 --size "$size" --checksum "$@" "$address" |
		grep "^100 round trips of $size bytes"
	wait $!
}

# The example is also how a user would first build against the installed library.
installed() {
	local flags
	flags=$(sed -n 's/^includedir=/-I/p; s/^libdir=/-L/p' /usr/local/lib/pkgconfig/libweft-hfi.pc)
	test -s /usr/local/share/man/man3/libweft-hfi.3
	echo '#include <weft_hfi.h>
		int main(void) { return !weft_hfi_open(WEFT_HFI_ANY_UNIT, WEFT_HFI_ANY_PORT, 0); }' \
		>first.c
	# shellcheck disable=SC2086
	gcc -std=c99 -Wall -Werror -o first first.c $flags -lweft-hfi
	./first
}

# The debug kernel's warnings about overlapping TIDs are excused, and a leaked mapping would give the
# same ones. It lists a TID as it does a piece of the eager buffers, but with the length of a page.
no_tid_stays_mapped() {
	grep '^weft_hfi .* DMA_FROM_DEVICE' /sys/kernel/debug/dma-api/dump >/tmp/mappings
	grep -c ' L=8000 ' /tmp/mappings
	! grep ' L=1000 ' /tmp/mappings
}

all_active() {
	! grep -qv ACTIVE /sys/class/infiniband/qib*/ports/*/state
}

reload() {
	modprobe --remove ib_ipoib weft_hfi
	test ! -e /dev/ipath
	modprobe weft_hfi "$@"
	await all_active
}

run_step() {
	local link="weft-fault link node$WEFT_NODE.0 1"
	case $1 in
	example) check example example 2040 ;;
	large_example) check large_example example 4088 --large-buffers ;;
	installed | no_tid_stays_mapped) check "$1" "$1" ;;
	special_trigger)
		check special_trigger reload special_trigger=1
		ktap_prefix=special_trigger/
		;;
	*)
		local options=(--device "$WEFT_DEVICE" --disruptive)
		[[ $1 != removal ]] || options+=(--link-down "$link down" --link-up "$link up")
		[[ $1 != removal ]] || weft-fault blocking "node$WEFT_NODE.0" 1
		[[ $1 != *:* ]] || options+=(--case "${1#*:}")
		include "${1%:*}/" "$SELFTESTS/${1%:*}" "${options[@]}"
		;;
	esac
}

if ((WEFT_NODE == WEFT_NODES - 1)); then
	for step; do
		run_step "$step"
	done
fi
weft-barrier
finish
