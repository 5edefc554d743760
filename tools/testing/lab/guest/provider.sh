#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The ionic provider's selftests, and how programs find the provider once it is installed.

# shellcheck disable=SC2317 # check() calls the case
. ./ktap.sh

registration=/etc/libibverbs.d/weft_ionic.driver

# As it is left on a system that has an ionic provider of its own.
unregistered() {
	mv "$registration" /tmp
	trap 'mv /tmp/weft_ionic.driver $registration' EXIT
	[[ $(ibv_devices) != *"$WEFT_DEVICE"* ]]
	RDMAV_DRIVERS=weft_ionic ibv_devinfo -d "$WEFT_DEVICE" | tee /tmp/devinfo
	grep -q PORT_ACTIVE /tmp/devinfo
	grep -qF "$(<"/sys/class/infiniband/$WEFT_DEVICE/fw_ver")" /tmp/devinfo
}

for program in /opt/weft/selftests/ionic/provider_*; do
	include "" "$program" --device "$WEFT_DEVICE"
done
check chosen_by_the_environment unregistered
finish
