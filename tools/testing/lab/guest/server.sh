#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What an administrator does and sees in each boot of server.py. The kernel's command line names it.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

ARBEL=$(lspci -D -d 15b3: | cut -d' ' -f1)
HFI=$(lspci -D -d 1077: | cut -d' ' -f1)

# bound ADDRESS DRIVER: and the probe has come as far as the ports.
bound() {
	[[ /sys/bus/pci/devices/$1/driver -ef /sys/bus/pci/drivers/$2 ]] &&
		grep -qs . "/sys/bus/pci/devices/$1/infiniband"/*/ports/1/state
}

in_tree_has_the_cards() {
	await bound "$ARBEL" ib_mthca
	await bound "$HFI" ib_qib
}

weft_has_the_cards() {
	await bound "$ARBEL" weft_arbel
	await bound "$HFI" weft_hfi
}

key_is_needed() {
	mokutil --sb-state | grep 'SecureBoot enabled'
	(modprobe weft_arbel 2>&1 || true) | grep 'Key was rejected'
	(weftctl status || true) | grep 'next: sudo mokutil --import /var/lib/dkms/mok.pub'
	printf 'weft\nweft\n' | mokutil --import /var/lib/dkms/mok.pub
}

enrolled_key_lets_modules_load() {
	mokutil --sb-state | grep 'SecureBoot enabled'
	if (weftctl status || true) | grep mokutil; then
		return 1
	fi
	driverctl set-override "$ARBEL" weft_arbel
	driverctl set-override "$HFI" weft_hfi
	weft_has_the_cards
}

# The kernel's drivers had both cards before the root was mounted.
override_outlasts_the_initramfs() {
	weft_has_the_cards
	dmesg | sed '/EXT4-fs .*mounted/q' >/tmp/early
	grep "ib_mthca.*$ARBEL" /tmp/early
	grep "ib_qib.*$HFI" /tmp/early
}

# The kernel's drivers have loaded these modules already, so it is the request that counts.
udev_asks_for_the_same_modules() {
	local card
	udevadm settle
	for card in $ARBEL $HFI; do
		udevadm trigger --settle "/sys/bus/pci/devices/$card/infiniband"/*
		udevadm info "/sys/bus/pci/devices/$card/infiniband"/* | grep 'WANTS=.*modules@infiniband'
	done
}

udev_loads_the_modules() {
	local module
	for module in ib_umad ib_uverbs ib_ipoib; do
		await test -d "/sys/module/$module"
	done
}

# Arbel's new name shows that rdma-core's rule is at work.
psm_keeps_its_name() {
	udevadm settle
	ls -d "/sys/bus/pci/devices/$HFI/infiniband/qib0" /dev/ipath
	[[ ! $ARBEL ]] || ls -d "/sys/bus/pci/devices/$ARBEL/infiniband"/ib*
}

removal_gives_the_cards_back() {
	make -C /root/weft uninstall
	rm -r /root/weft
	in_tree_has_the_cards
	find /etc /usr /var/lib /sys/module -name '*weft*' | tee /tmp/left
	find /etc/driverctl.d -type f | tee -a /tmp/left
	[[ ! -s /tmp/left ]]
}

case $(grep -oP 'weft_step=\K\S+' /proc/cmdline) in
installed) cases=(in_tree_has_the_cards key_is_needed) ;;
handover) cases=(enrolled_key_lets_modules_load psm_keeps_its_name) ;;
initramfs-tools)
	cases=(override_outlasts_the_initramfs udev_asks_for_the_same_modules psm_keeps_its_name)
	;;
dracut) cases=(override_outlasts_the_initramfs removal_gives_the_cards_back) ;;
alone)
	check hfi_loads_by_itself await bound "$HFI" weft_hfi
	cases=(udev_loads_the_modules psm_keeps_its_name)
	;;
esac
for name in "${cases[@]}"; do
	check "$name" "$name"
done
finish
