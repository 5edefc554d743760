#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# weftctl.sh CASE...
#
# weftctl, on a guest with one adapter and no subnet manager.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

CASE_SECONDS=240
# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=device.sh
. ./device.sh

# says STATUS PATTERN...: each pattern may span lines, which are joined by single spaces.
says() {
	local status=0 pattern
	weftctl status >/tmp/status || status=$?
	cat /tmp/status
	((status == $1))
	for pattern in "${@:2}"; do
		tr -s '\n ' ' ' </tmp/status | grep -qE "$pattern"
	done
}

no_manager() {
	says 1 'port 1: cabled, but no subnet manager[^:]* next: .*opensm'
}

all_is_well() {
	opensm --daemon --log_file /dev/null
	await port_is 1 ACTIVE
	await port_is 2 ACTIVE
	says 0 "$PCI InfiniHost III driver: weft_arbel device: arbel0 firmware: 5.3.0 port 1: active" \
		'provider: mthca'
	setpriv --reuid 65534 weftctl status | cmp - /tmp/status
}

selftest_writes_a_report() {
	weftctl selftest --device "$WEFT_DEVICE" --report '/tmp/my report' rdma/mmap
	grep -x '# Totals: pass:4 fail:0 skip:0' '/tmp/my report'
	grep -E "Kernel driver in use: ${DRIVER##*/}" '/tmp/my report'
	grep -E "^\[.*${DRIVER##*/} $PCI" '/tmp/my report'
}

default_selftests_pass() {
	weftctl selftest --report /tmp/report
	(($(grep -c '^ok [0-9]* rdma/[a-z]* on [a-z_0-9]*$' /tmp/report) == 5))
}

# fails_with MESSAGE ARG...
fails_with() {
	if weftctl "${@:2}" &>/tmp/message; then
		return 1
	fi
	grep "$1" /tmp/message
}

bad_requests_are_explained() {
	fails_with "drives no device 'mlx5_0'" selftest --device mlx5_0
	fails_with 'No such file or directory' selftest --report /no/such/folder/report
	fails_with "no test is called 'rdma/none'" selftest --report /tmp/report rdma/none
}

cable_is_pulled() {
	weft-fault link node0.0 2 down
	await port_is 2 DOWN
	says 1 'port 2: no link next: check the cable'
}

interface_is_down() {
	local interface
	interface=$(ls "$DEVICE/device/net")
	says 0 'Pensando driver: weft_ionic .* provider: weft_ionic'
	ip link set "$interface" down
	await port_is 1 DOWN
	says 1 "port 1: down next: sudo ip link set $interface up"
	fails_with 'No test could run' selftest --report /tmp/report rdma/mmap
	ip link set "$interface" up
}

software_is_missing() {
	local updates
	updates=/lib/modules/$(uname -r)/updates
	rm /etc/libibverbs.d/weft_ionic.driver
	modinfo -n ib_core | xargs cp -t "$updates"
	depmod
	says 1 'provider: none[^:]* next: .*make install-user' 'ib_core: replaced by .*/updates/ib_core.ko'
}

card_is_waiting() {
	pkill --signal KILL --exact opensm
	weft-fault remove node0.0
	await grep -qx 19 "/sys/bus/pci/devices/$PCI/recovery/error"
	sleep 1
	says 1 'driver: weft_arbel device: none for [1-9][0-9]* s: it no longer answers on the bus;' \
		'waiting to start it again .attempt [1-9] failed: No such device. next: the driver keeps'
	weft-fault insert node0.0
	await test -d "$DEVICE"
}

card_has_no_driver() {
	echo "$PCI" >"$DRIVER/unbind"
	says 1 "weft_arbel did not take the card next: sudo dmesg . grep $PCI"
}

release_gives_the_card_back() {
	mkdir -p /etc/driverctl.d
	echo weft_arbel >"/etc/driverctl.d/pci-$PCI"
	echo vfio-pci >/etc/driverctl.d/pci-0000:7f:00.0
	weftctl release | grep "$PCI now has ib_mthca"
	[[ $(ls /etc/driverctl.d) == pci-0000:7f:00.0 ]]
	says 1 "ib_mthca; to use Weft's: sudo driverctl set-override $PCI weft_arbel"
	modprobe --remove ib_mthca
}

release_spares_an_interface_that_is_up() {
	weftctl release | grep 'interface that is up, and stays'
	[[ -d $DEVICE ]]
}

for name; do
	check "$name" "$name"
done
finish
