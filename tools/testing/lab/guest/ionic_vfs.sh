# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The cases of ionic_net.sh for virtual functions. They need an ionic-full, and run in this order.
# The second VF is used, so that a driver which always names the first would fail.
#
# That script calls the functions by name.
# shellcheck disable=SC2317

readonly VF_MAC=02:00:00:00:0f:01 VF_ADDRESS=10.0.7.1 VF_PEER=10.0.7.2

vf_reads() {
	[[ $(<"/sys/class/net/virt/$1") == "$2" ]]
}

vfs_can_be_created() {
	local vf name
	weft-vfs "${PCI##*/}" 2
	ip link set near vf 1 mac "$VF_MAC" max_tx_rate 1000
	shows "vf 1 link/ether $VF_MAC .*max_tx_rate 1000Mbps" ip link show near
	for vf in "$PCI"/virtfn*; do
		[[ $(<"$vf/device") == 0x1003 ]]
		give "$(realpath "$vf")" "$(basename "$(readlink "$PCI/driver")")"
	done

	name=$(interface_of "$PCI/virtfn1")
	ip -batch - <<-END
		link set $name name virt up
		address add $VF_ADDRESS/24 dev virt
	END
	ip -n peer address add "$VF_PEER/24" dev far
	vf_reads address "$VF_MAC"
	await reachable "$VF_PEER"
	echoes "$VF_PEER"
	await shows 'vf 1 .* RX: [a-z ]+ [0-9]{6,} ' ip -s link show near
}

vf_device() {
	ls "$PCI/virtfn1/infiniband" 2>/dev/null
}

vf_port_is_active() {
	grep -qs ACTIVE "$PCI"/virtfn1/infiniband/*/ports/1/state
}

peer_cm_listens() {
	[[ $(at_peer rdma resource show cm_id) == *"state LISTEN"* ]]
}

rdma_runs_on_a_vf() {
	local server counters
	await vf_port_is_active
	limited nsenter --net=/run/netns/peer rping -s -a "$VF_PEER" -C 10 -S 20000 -V &
	server=$!
	await peer_cm_listens
	limited rping -c -I "$VF_ADDRESS" -a "$VF_PEER" -C 10 -S 20000 -V
	wait "$server"
	counters=/sys/class/infiniband/$(vf_device)/ports/1/hw_counters
	echo 0 >"$counters/lifespan"
	(($(<"$counters/rx_bytes") > 10 * 20000))
}

vf_is_cut_off() {
	! reachable "$VF_PEER"
}

vf_can_be_confined() {
	ip link set near vf 1 state disable
	await vf_reads carrier 0
	ip link set near vf 1 state auto
	await reachable "$VF_PEER"

	# A macvlan sends from an address of its own.
	ip -batch - <<-END
		link add link virt name forged up type macvlan
		address add 10.0.8.1/24 dev forged
	END
	ip -n peer address add 10.0.8.2/24 dev far
	await reachable 10.0.8.2
	ip link set near vf 1 spoofchk on
	if reachable 10.0.8.2; then
		return 1
	fi
	await reachable "$VF_PEER"
	ip link set near vf 1 spoofchk off
	ip link delete forged

	if ip link set virt address 02:00:00:00:0f:02; then
		return 1
	fi
	ip link set near vf 1 trust on
	ip link set virt address 02:00:00:00:0f:02
	ip link set virt address "$VF_MAC"
	ip link set near vf 1 trust off

	ip link set near vf 1 vlan 77
	vf_is_cut_off
	ip -n peer -batch - <<-END
		address delete $VF_PEER/24 dev far
		link add link far name confined up type vlan id 77
		address add $VF_PEER/24 dev confined
	END
	await reachable "$VF_PEER"
	echoes "$VF_PEER"
}

# The peer can be reached only through the VLAN that the PF gave the VF.
vf_outlasts_a_restart() {
	FAR_END=$VF_PEER stays weft-fault fatal node0.0
	vf_reads address "$VF_MAC"
}

rdma_runs_on_a_vf_again() {
	rdma_runs_on_a_vf
}

vfs_can_be_removed() {
	echo 0 >"$PCI/sriov_numvfs"
	test ! -e /sys/class/net/virt
	weft-vfs "${PCI##*/}" 2
	shows 'vf 1 link/ether 00:00:00:00:00:00 brd [^ ]*, spoof' ip link show near
	echo 0 >"$PCI/sriov_numvfs"
	await reachable
}

vfs_go_with_the_driver() {
	weft-vfs "${PCI##*/}" 1
	give "$(realpath "$PCI/virtfn0")" weft_ionic
	interface_of "$PCI/virtfn0"
	give "$PCI" weft_ionic
	test ! -e "$PCI/virtfn0"
	set_up_ours
	await reachable
}
