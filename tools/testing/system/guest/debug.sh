#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: debug.sh PROGRAM[:CASES]...
#
# Runs those selftests on the debug kernel, binds the first adapter anew, and looks for leaks. The
# lab itself fails the run on a report from KASAN, UBSAN, lockdep or the DMA checks.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

CASE_SECONDS=600

# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=device.sh
. ./device.sh
# shellcheck source=checks.sh
. ./checks.sh

selftest() {
	local options=(--device "$WEFT_DEVICE" --timeout "$CASE_SECONDS")
	[[ $1 != *:* ]] || options+=(--case "${1#*:}")
	# Traffic between two ports crosses the link, and so takes the chip's paths.
	[[ ! -d $DEVICE/ports/2 || $1 != @(rdma|kverbs)/* ]] || options+=(--far-port 2)
	"/opt/weft/selftests/${1%%:*}" "${options[@]}" | tee /tmp/selftest
	grep -v '# SKIP' /tmp/selftest | grep -q '^ *ok'
}

binding_again() {
	# Without OpenSM, IPoIB would take long to leave its groups.
	modprobe --remove ib_ipoib
	for _ in 1 2 3; do
		limited sh -c "echo $PCI >$DRIVER/unbind"
		echo "$PCI" >"$DRIVER/bind"
	done
	[[ -d $DEVICE ]]
	echo "$PCI" >"$DRIVER/unbind"
}

# The subnet manager may take longer over this kernel than the lab would wait.
if [[ -e /sys/class/infiniband_mad/issm0 ]]; then
	opensm --daemon --log_file /var/log/opensm.log --timeout 5000
	for port in "$DEVICE"/ports/*; do
		await port_is "${port##*/}" ACTIVE
	done
fi

for program; do
	check "$program" selftest "$program"
done
for name in binding_again nothing_leaked the_checks_stayed_on; do
	check $name $name
done
finish
