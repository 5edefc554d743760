#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# weft_smi's watcher and its test manager, on two guests with one port each and no other manager.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=smi-common.sh
. ./smi-common.sh

says() {
	grep -qs "^$1" "$WATCHER/$WEFT_DEVICE/1/status"
}

cabled_but_no_sm() {
	modprobe weft_smi_watch interval=1
	await says 'verdict: cabled, but no subnet manager'
	says "neighbour: 0x.* port $((WEFT_NODE + 1)) \"weft-sim switch"
}

manager_brings_ports_up() {
	await all_ports_are ACTIVE
	await says 'sm: 0x.* master, LID 17, priority 11$'
}

manager_receives_a_trap() {
	weft-fault link node1.0 1 down
	await grep -q '^1\.\.' /tmp/manager
	weft-fault link node1.0 1 up
	grep -x 'ok 1 manages_a_subnet' /tmp/manager
}

all check cabled_but_no_sm cabled_but_no_sm
if ((WEFT_NODE == 0)); then
	limited /opt/weft/selftests/smi/smi.sh "device=$WEFT_DEVICE" only=manages_a_subnet port=1 \
		>/tmp/manager &
	await logged 'waiting for a trap'
fi
weft-barrier
all check manager_brings_ports_up manager_brings_ports_up
on 0 check manager_receives_a_trap manager_receives_a_trap
all check modules_unload modules_unload
finish
