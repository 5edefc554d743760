# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The cases of ionic_net.sh for offloads, XDP, ethtool and devlink. They need two processors.
#
# That script calls the functions by name.
# shellcheck disable=SC2317

KEY=3a:c1:07:9e:55:d2:6b:f0:18:84:2d:b7:61:ec:93:4f:0a:76:c8:35
readonly KEY=$KEY:e9:12:ab:5c:80:df:29:47:fe:63:b1:0d:98:74:1e:c5:3b:a2:56:8f
readonly OFFLOADS=(rx tx sg tso rxvlan txvlan rxhash)

frames() {
	limited python3 -IS ionic_frames.py "$@"
}

# statistic NAME [PREFIX... INTERFACE]: both drivers have the names that the cases use.
statistic() {
	if (($# > 1)); then
		"${@:2:$#-2}" ethtool -S "${!#}"
	else
		ethtool -S near
	fi | grep -oP "^ *$1: \K\d+"
}

# raises STATISTIC COMMAND...
raises() {
	local before
	before=$(statistic "$1")
	"${@:2}"
	echo "$1 went from $before to $(statistic "$1")"
	(($(statistic "$1") > before))
}

# shows PATTERN COMMAND...: the output, with each run of spaces and line ends as one space
shows() {
	local output
	output=$("${@:2}" | tr -s ' \t\n' ' ')
	[[ $output =~ $1 ]] || { echo "$output" && false; }
}

# The stack says so if a device's sum makes a good packet look bad, and counts the bad ones.
no_checksum_was_wrong() {
	if logged 'hw csum failure'; then
		return 1
	fi
	"$@" nstat -asz TcpInCsumErrors IpInHdrErrors | awk 'NR > 1 && $2 { print; exit 1 }'
}

carries_all_kinds() {
	echoes "$PEER"
	carries_ipv6
	carries_a_vlan
}

# The two adapters take gather lists of different lengths, so each has a turn at being checked.
segments_tcp() {
	local before
	at_peer ethtool -K far rx off gro off
	raises tx_tso echoes "$PEER"
	raises tx_tso carries_ipv6
	raises tx_tso carries_a_vlan
	at_peer ethtool -K far rx on gro on

	ethtool -K near rx off gro off
	before=$(statistic tx_tso at_peer far)
	echoes "$PEER"
	(($(statistic tx_tso at_peer far) > before))
	ethtool -K near rx on gro on
	no_checksum_was_wrong
	no_checksum_was_wrong at_peer
}

# Each piece is a few bytes of a page of its own, so one segment has more than a descriptor takes.
segments_a_send_of_many_pieces() {
	raises tx_tso limited python3 -IS - "$PEER" "$ECHO_PORT" <<-END
		import os, socket, sys
		peers = [socket.create_connection(sys.argv[1:]) for _ in range(2)]
		for small in range(17):
		    pieces = [*(os.urandom(3) for _ in range(small)), os.urandom(4000)]
		    for peer in peers:
		        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
		    for piece in pieces:
		        for peer in peers:
		            peer.sendall(piece)
		    for peer in peers:
		        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 0)
		        data = b"".join(pieces)
		        assert peer.recv(len(data), socket.MSG_WAITALL) == data, small
	END
}

# through_tunnel OUR-END FAR-END TARGET TYPE [OPTION]...: the peer checks it all in software.
through_tunnel() {
	ip link add tunnel up type "${@:4}" local "$1" remote "$2"
	ip -n peer link add tunnel up type "${@:4}" local "$2" remote "$1"
	ip -batch - <<-END
		address add 10.0.9.1/24 dev tunnel
		address add fd09::1/64 dev tunnel nodad
	END
	ip -n peer -batch - <<-END
		address add 10.0.9.2/24 dev tunnel
		address add fd09::2/64 dev tunnel nodad
	END
	at_peer ethtool -K far rx off gro off
	await reachable "${3//[][]/}"
	raises tx_tso echoes "$3"
	at_peer ethtool -K far rx on gro on
	ip link delete tunnel
	ip -n peer link delete tunnel
	no_checksum_was_wrong at_peer
}

segments_inside_tunnels() {
	through_tunnel "$OURS" "$PEER" 10.0.9.2 vxlan id 9 dstport 4789 noudpcsum
	through_tunnel "$OURS" "$PEER" 10.0.9.2 vxlan id 9 dstport 4789 udpcsum
	through_tunnel "$OURS6" "$PEER6" '[fd09::2]' vxlan id 9 dstport 4789
	through_tunnel "$OURS" "$PEER" 10.0.9.2 gre csum key 9
	through_tunnel "$OURS" "$PEER" 10.0.9.2 ipip
}

segments_one_ip_version_inside_the_other() {
	through_tunnel "$OURS" "$PEER" '[fd09::2]' vxlan id 9 dstport 4789
	through_tunnel "$OURS6" "$PEER6" 10.0.9.2 ip6tnl mode ipip6 encaplimit none
}

checksums_both_ways() {
	raises rx_csum_complete frames checksums
	ethtool -K near tso off
	at_peer ethtool -K far rx off
	raises tx_csum echoes "$PEER"
	at_peer ethtool -K far rx on
	ethtool -K near tso on
	no_checksum_was_wrong
	no_checksum_was_wrong at_peer
}

# Only our side has them off, so that it and the peer's device must agree on the frames.
offloads_can_be_turned_off() {
	local name before
	for name in rx-checksumming tx-checksumming scatter-gather tcp-segmentation-offload \
		{rx,tx}-vlan-offload receive-hashing; do
		ethtool -k near | grep "^$name: on"
	done
	# shellcheck disable=SC2046 # each pair is two words
	ethtool -K near $(printf '%s off ' "${OFFLOADS[@]}")
	before=$(statistic tx_tso),$(statistic tx_csum),$(statistic rx_csum_complete)
	carries_all_kinds
	[[ $(statistic tx_tso),$(statistic tx_csum),$(statistic rx_csum_complete) == "$before" ]]
	# shellcheck disable=SC2046
	ethtool -K near $(printf '%s on ' "${OFFLOADS[@]}")
	no_checksum_was_wrong at_peer
}

steers_as_ethtool_shows() {
	# shellcheck disable=SC2046 # each entry is a word
	frames steering "$(ethtool -x near | grep -xE '(..:){39}..')" \
		$(ethtool -x near | sed -n 's/^ *[0-9]\+:  //p')
}

spreads_flows_by_key_and_table() {
	shows 'Current.*Combined: 2' ethtool -l near
	steers_as_ethtool_shows
	ethtool -X near hkey "$KEY" weight 1 3
	shows "24: 0 0 0 0 0 0 0 0 32: 1 1 .*$KEY" ethtool -x near
	steers_as_ethtool_shows
	ethtool -X near default
}

channels_can_be_changed() {
	ethtool -L near combined 1
	test ! -e /sys/class/net/near/queues/rx-1
	await reachable
	frames steering "$KEY" 0
	if ethtool -L near combined 3; then
		return 1
	fi
	ethtool -L near combined 2
	await reachable
	frames steering "$(ethtool -x near | grep -xE '(..:){39}..')" 0 1
	echoes "$PEER"
}

# Prints the microseconds in each vector's coalescing register. It needs iomem=relaxed.
coalescing_times() {
	python3 -IS - "$PCI/resource0" <<-END
		import mmap, sys
		with open(sys.argv[1], "r+b") as bar:
		    words = memoryview(mmap.mmap(bar.fileno(), 0x3000)).cast("I")
		    print(*(3 * words[0x800 + 8 * vector] for vector in range(32)))
	END
}

coalescing_has_adapted() {
	pings -q -i 0 -c 300 "$PEER"
	[[ $(coalescing_times) != *" 150 150 "* ]]
}

coalescing_is_adjustable_and_adaptive() {
	shows 'Adaptive RX: on' ethtool -c near
	ethtool -C near adaptive-rx off
	ethtool -C near rx-usecs 150
	shows 'Adaptive RX: off.* rx-usecs: 150 ' ethtool -c near
	pings -q -i 0 -c 600 "$PEER"
	shows ' 150 150 ' coalescing_times
	if ethtool -C near rx-usecs 500; then
		return 1
	fi
	ethtool -C near adaptive-rx on
	await coalescing_has_adapted
}

xdp_drops_passes_sends_and_redirects() {
	raises xdp_drop frames xdp_actions 60 61 1000 1514
	await reachable
}

xdp_takes_frames_in_two_pieces() {
	set_mtu 9000
	frames xdp_needs_frags
	frames xdp_actions 60 3500 3520 3521 4096 7616
	set_mtu 1500
}

xdp_takes_the_largest_frames() {
	set_mtu 9198
	frames xdp_actions 7617 9014 9212
	set_mtu 1500
}

xdp_may_move_the_start() {
	frames xdp_moves_the_start
}

port_settings_can_be_changed() {
	shows 'Supported link modes: 100000baseCR4/Full .*Port: Direct Attach' ethtool near
	ethtool -s near speed 40000 autoneg off
	await shows 'Speed: 40000Mb/s' ethtool near
	ethtool -s near speed 12345 autoneg off || true
	shows 'Speed: 40000Mb/s' ethtool near
	ethtool -s near speed 100000 autoneg on
	shows 'Speed: 100000Mb/s.*Auto-negotiation: on' ethtool near
	ethtool -s near autoneg off

	ethtool --set-fec near encoding baser
	shows 'Active FEC encoding: BaseR' ethtool --show-fec near
	ethtool --set-fec near encoding rs
	shows 'Active FEC encoding: RS' ethtool --show-fec near

	ethtool -A near rx on tx off
	shows 'RX: on TX: off' ethtool -a near
	ethtool -A near rx off tx on
	shows 'RX: off TX: on' ethtool -a near
	echoes "$PEER"
}

# The model's firmware has one lossless class, for priority 3.
priority_flow_control_can_be_chosen() {
	local on='prio-pfc 0:off 1:off 2:off 3:on 4:off'
	shows 'pfc-cap 1 .*2:off 3:off 4:off' dcb pfc show dev near
	# Debian 12's dcb does not pass a refusal on.
	dcb pfc set dev near prio-pfc 4:on || true
	dmesg | grep "lossless priorities are 0x08"
	shows '3:off 4:off' dcb pfc show dev near
	dcb pfc set dev near prio-pfc 3:on
	shows "$on" dcb pfc show dev near
	ethtool -A near tx off
	stays weft-fault fatal node0.0
	shows "$on" dcb pfc show dev near
	shows 'RX: on TX: off' ethtool -a near
	dcb pfc set dev near prio-pfc all:off
	shows '2:off 3:off 4:off' dcb pfc show dev near
	shows 'RX: off TX: off' ethtool -a near
}

module_can_be_read() {
	[[ $(ethtool -m near raw on page 0 offset 148 length 4) == Weft ]]
	shows 'QSFP28.* Vendor PN : SIMULATED-CR4' ethtool -m near
}

statistic_reaches() {
	(($(statistic "$1") >= $2))
}

port_counters_follow_traffic() {
	local sent received
	sent=$(statistic frames_tx_ok)
	received=$(statistic octets_rx_ok)
	pings -c 50 -s 958 "$PEER"
	await statistic_reaches frames_tx_ok $((sent + 50))
	await statistic_reaches octets_rx_ok $((received + 50 * 1000))
}

# flash MAGIC: prints the version that the model will then have.
flash() {
	mkdir -p /tmp/firmware
	echo -n /tmp/firmware >/sys/module/firmware_class/parameters/path
	{ echo -n "$1" && head -c 10000 /dev/urandom; } >/tmp/firmware/image
	devlink dev flash "pci/${PCI##*/}" file image >&2 || return
	python3 -IS - <<-END
		import zlib
		print("2.1.0-weft-sim+%08x" % zlib.crc32(open("/tmp/firmware/image", "rb").read()))
	END
}

runs_firmware() {
	[[ $(devlink dev info "pci/${PCI##*/}") == *" fw $1"* ]]
}

devlink_describes_the_adapter() {
	shows 'serial_number WEFTSIM0000 .*asic.id 0x4 .*running: fw 2.1.0-weft-sim' \
		devlink dev info "pci/${PCI##*/}"
	if flash NOT-FIRMWARE; then
		return 1
	fi
	echoes "$PEER"
}
