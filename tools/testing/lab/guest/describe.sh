#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Leaves what each adapter and its model say of themselves in $WEFT_OUTPUT/N, as "KEY: VALUE".
set -eu

cc -Wall -Werror -o /tmp/features features.c -libverbs
number=0
for function in /sys/bus/pci/devices/0000:00:1[0-7].0/0000:??:00.0; do
	device=$(ls "$function/infiniband")
	{
		echo "id: $(cut -c3- "$function/vendor"):$(cut -c3- "$function/device")"
		echo "driver: $(basename "$(readlink "$function/driver")")"
		echo "faults: $(weft-fault faults "node0.$number")"
		/tmp/features "$device"
	} >"$WEFT_OUTPUT/$number"
	number=$((number + 1))
done
