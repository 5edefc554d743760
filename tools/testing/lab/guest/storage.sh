#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# storage.sh CASE...
#
# The kernel's storage protocols, from node 1 to a file on node 0. fio checks what it reads back,
# and then the two guests compare their views of the whole file.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

CASE_SECONDS=300
# shellcheck source=ktap.sh
. ./ktap.sh

readonly CONFIG=/sys/kernel/config EXPORT=/tmp/export SIZE=16M
readonly PORT=/sys/class/infiniband/$WEFT_DEVICE/ports/1 SUM_PORT=5515
SERVER=$(getent hosts rdma0 | cut -d' ' -f1)

serve_nvme() {
	modprobe nvmet-rdma
	cd "$CONFIG"/nvmet || return
	mkdir -p subsystems/weft/namespaces/1 ports/1
	echo 1 >subsystems/weft/attr_allow_any_host
	echo -n "$EXPORT"/nvme >subsystems/weft/namespaces/1/device_path
	echo 1 >subsystems/weft/namespaces/1/buffered_io
	echo 1 >subsystems/weft/namespaces/1/enable
	echo rdma >ports/1/addr_trtype
	echo ipv4 >ports/1/addr_adrfam
	echo "$SERVER" >ports/1/addr_traddr
	echo 4420 >ports/1/addr_trsvcid
	ln -s "$PWD/subsystems/weft" ports/1/subsystems/weft
}

attach_nvme() {
	modprobe nvme-rdma
	echo "transport=rdma,traddr=$SERVER,trsvcid=4420,nqn=weft,queue_size=16,keep_alive_tmo=30,reconnect_delay=2" \
		>/dev/nvme-fabrics
	await test -b /dev/nvme0n1
	ln -s /dev/nvme0n1 /tmp/nvme
}

detach_nvme() {
	echo 1 >/sys/class/nvme/nvme0/delete_controller
}

withdraw_nvme() {
	rm "$CONFIG"/nvmet/ports/1/subsystems/weft
}

serve_nfs() {
	modprobe --all nfsd rpcrdma
	mount -t nfsd none /proc/fs/nfsd
	exportfs -o rw,insecure,no_root_squash,fsid=0 rdma1:"$EXPORT"
	rpc.mountd --no-nfs-version 2 --no-nfs-version 3
	rpc.nfsd --no-nfs-version 3 --no-udp --grace-time 10 --lease-time 60 2
	echo "rdma 20049" >/proc/fs/nfsd/portlist
}

attach_nfs() {
	modprobe rpcrdma
	mount -t nfs -o vers=4.2,proto=rdma,port=20049 "$SERVER:/" /mnt
	grep proto=rdma /proc/mounts
	ln -s /mnt/nfs /tmp/nfs
}

detach_nfs() {
	umount /mnt
}

withdraw_nfs() {
	rpc.nfsd 0
}

# The target is named by its first port's GID, and an initiator by its port's GUID.
serve_srp() {
	local disk=$CONFIG/target/core/fileio_0/disk group initiator
	modprobe --all target_core_file ib_srpt
	mkdir -p "$disk"
	echo "fd_dev_name=$EXPORT/srp,fd_dev_size=$(stat -c %s "$EXPORT"/srp),fd_buffered_io=1" >"$disk"/control
	echo 1 >"$disk"/enable
	group=$CONFIG/target/srpt/0x$(tr -d : <"$PORT/gids/0")/tpgt_1
	initiator=$(ibnetdiscover --ports | awk '$1 == "CA" && $3 == 1 && /node1/ { print $4 }')
	initiator=$(printf '0x%032x' "$initiator")
	mkdir -p "$group/lun/lun_0" "$group/acls/$initiator/lun_0"
	ln -s "$disk" "$group/lun/lun_0/disk"
	ln -s "$group/lun/lun_0" "$group/acls/$initiator/lun_0/disk"
	echo 1 >"$group/enable"
}

attach_srp() {
	modprobe --all ib_srp sd_mod
	ibsrpdm -c | grep '01,pkey' | tee "/sys/class/infiniband_srp/srp-$WEFT_DEVICE-1/add_target"
	await test -b /dev/sda
	ln -s /dev/sda /tmp/srp
}

detach_srp() {
	modprobe --remove ib_srp
}

withdraw_srp() {
	echo 0 | tee "$CONFIG"/target/srpt/*/tpgt_1/enable
}

# exercise PROTOCOL [FIO-OPTION]...
exercise() {
	limited fio --name "$1" --filename "/tmp/$1" --size "$SIZE" --direct 1 --ioengine libaio \
		--iodepth 8 --rw randwrite --bsrange 4k-512k --verify crc32c --verify_fatal 1 \
		--verify_state_save 0 --allow_file_create 0 --randseed "$RANDOM" "${@:2}" |
		grep -E 'err=|READ:|WRITE:'
}

disconnect() {
	test -e "/tmp/$1"
	"detach_$1"
	await test ! -e "/tmp/$1"
}

# The link stays down until the host has given its connection up, so that it must make a new one.
exercise_across_a_flap() {
	exercise nvme --rate ,1M &
	await sh -c "awk '{ exit !\$7 }' /sys/block/nvme0c0n1/stat"
	weft-fault link node1.0 1 down
	await grep -v live /sys/class/nvme/nvme0/state
	kill -0 $!
	weft-fault link node1.0 1 up
	wait $!
	grep live /sys/class/nvme/nvme0/state
}

# both COMMAND-OF-NODE-0 COMMAND-OF-NODE-1: in that order. A failure leaves the guests in step.
both() {
	local node command status=0
	for node in 0 1; do
		command=${*:node+1:1}
		if ((WEFT_NODE == node)); then
			(
				set -e
				$command
			) &
			wait $! || status=1
		fi
		weft-barrier
	done
	return "$status"
}

same_file() {
	if ((WEFT_NODE == 0)); then
		serve "tcp_listening $SUM_PORT" socat -u "OPEN:$EXPORT/$1" "TCP-LISTEN:$SUM_PORT,reuseaddr"
	else
		call socat -u "TCP:node0:$SUM_PORT" CREATE:/tmp/original
		dd "if=/tmp/$1" bs=1M iflag=direct status=none | cmp - /tmp/original
	fi
}

modprobe configfs
mount -t configfs none $CONFIG
mkdir $EXPORT
mount -t tmpfs none $EXPORT

for protocol; do
	[[ $protocol != flap ]] || continue
	truncate --size $SIZE "$EXPORT/$protocol"
	check "$protocol.connects" both "serve_$protocol" "attach_$protocol"
	check "$protocol.fio_verifies" both true "exercise $protocol"
	if [[ $protocol == nvme && " $* " == *" flap "* ]]; then
		check nvme.goes_on_after_a_flap both true exercise_across_a_flap
	fi
	check "$protocol.server_has_the_same" same_file "$protocol"
	check "$protocol.disconnects" both true "disconnect $protocol"
	((WEFT_NODE)) || "withdraw_$protocol" >/dev/null
done
finish
