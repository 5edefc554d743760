#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# weft_hfi's transports under loss and under a storage protocol, on one guest with a QLE7342.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

# The packets that the two ports have sent, less those that they have received.
missing_packets() {
	local counters sum=0
	for counters in "/sys/class/infiniband/$WEFT_DEVICE"/ports/*/counters; do
		sum=$((sum + $(<"$counters/port_xmit_packets") - $(<"$counters/port_rcv_packets")))
	done
	echo "$sum"
}

# lossy PROGRAM PATTERN: the cases compare their data, and at least some packets must have been lost.
lossy() {
	local before status=0
	before=$(missing_packets)
	weft-fault loss 2
	"/opt/weft/selftests/$1" --port 1 --far-port 2 --case "$2" || status=1
	weft-fault loss 0
	echo "lost $(($(missing_packets) - before)) packets"
	(($(missing_packets) - before >= 3))
	return "$status"
}

export_disk() {
	modprobe -a configfs nvmet-rdma nvme-rdma
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	cd /sys/kernel/config/nvmet || return
	mkdir -p subsystems/weft/namespaces/1 ports/1
	echo 1 >subsystems/weft/attr_allow_any_host
	echo -n /tmp/disk >subsystems/weft/namespaces/1/device_path
	echo 1 >subsystems/weft/namespaces/1/buffered_io
	echo 1 >subsystems/weft/namespaces/1/enable
	echo rdma >ports/1/addr_trtype
	echo ipv4 >ports/1/addr_adrfam
	echo "$1" >ports/1/addr_traddr
	echo 4420 >ports/1/addr_trsvcid
	ln -s "$PWD/subsystems/weft" ports/1/subsystems/weft
}

# The host registers its pages for each command, and the target's reply invalidates them.
nvme_over_fabrics() {
	local address size
	address=$(getent hosts rdma0 | cut -d' ' -f1)
	truncate -s 2M /tmp/disk
	export_disk "$address"
	echo "transport=rdma,traddr=$address,trsvcid=4420,nqn=weft,keep_alive_tmo=60" >/dev/nvme-fabrics
	await test -b /dev/nvme0n1

	for size in 4K 64K 1M; do
		head -c 2M /dev/urandom >/tmp/data
		limited dd if=/tmp/data of=/dev/nvme0n1 bs="$size" oflag=direct status=none
		cmp /tmp/data /tmp/disk
		limited dd if=/dev/nvme0n1 bs="$size" iflag=direct status=none | cmp /tmp/data -
	done
	echo 1 >/sys/class/nvme/nvme0/delete_controller
	rm /sys/kernel/config/nvmet/ports/1/subsystems/weft
}

check mixed_requests_survive_loss lossy rdma/random '*.rc_send'
check long_messages_survive_loss lossy rdma/transfer 'large.*'
check split_reads_survive_loss lossy hfi/verbs 'long_read*'
check nvme_over_fabrics nvme_over_fabrics
finish
