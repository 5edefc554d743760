#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# measure.sh MEASUREMENT...
#
# Each measurement is a function here, and prints its samples as lines "figure NAME VALUE". All
# measure the same way, whoever's driver is bound.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317
set -eu -o pipefail
shopt -s inherit_errexit nullglob

readonly TESTS=/opt/weft/selftests DEVICE=/sys/class/infiniband/$WEFT_DEVICE
readonly PERFTEST_PORT=18515 IPERF_PORT=5201 REPEATS=3 FRAMES=200000

# TrueScale's drivers copy in software between the QPs of one port, so traffic goes to the other.
far_port=1
! grep -qsx 0x1077 "$DEVICE/device/vendor" || far_port=2

user() {
	$TESTS/rdma/cost --device "$WEFT_DEVICE" --port 1 --far-port $far_port --timeout 600 \
		--observer "$PWD/observer" --case "$1"
}

kernel() {
	local ports=(--port 1)
	((far_port == 1)) || ports+=(--far-port "$far_port")
	$TESTS/kverbs/kverbs.sh --device "$WEFT_DEVICE" "${ports[@]}" --observer "$PWD/observer" \
		--case "$1"
}

known_loop() {
	user time_known_loop
}

kernel_instructions() {
	known_loop
	kernel time_data_path
}

# Each of Weft's drivers has a provider of its own name, which the stock one would otherwise hide.
user_instructions() {
	local driver
	driver=$(basename "$(readlink "$DEVICE/device/driver")")
	[[ $driver != weft_* ]] || local -x RDMAV_DRIVERS=$driver
	user time_data_path.rc_send
}

# A device without kernel verbs has no receives either.
accesses() {
	if [[ " $WEFT_CAPABILITIES " != *" kernel-verbs "* ]]; then
		user count_accesses.rc_write
	else
		user count_accesses.rc_send
		kernel count_accesses
	fi
}

qp_commands() {
	user count_qp_cycle
}

qp_time() {
	user time_qp_cycle
}

small_region() {
	user time_small_region
}

huge_region() {
	echo 512 >/proc/sys/vm/nr_hugepages
	user time_huge_region
	echo 0 >/proc/sys/vm/nr_hugepages
}

objects() {
	echo 1000000 >/proc/sys/vm/max_map_count
	user time_objects
}

await_listener() {
	until grep -qsi ":$(printf %04x "$1") 0*:0000 0A" /proc/net/tcp /proc/net/tcp6; do
		sleep 0.1
	done
}

# perftest NAME DEVICE TOOL BYTES RESULT [OPTION]...: both ends are in this guest.
perftest() {
	local options=(--ib-dev "$2" --size "$4" --output "$5" --duration 2 --CPU-freq "${@:6}") value
	local port=/sys/class/infiniband/$2/ports/1
	if [[ $(<"$port/link_layer") == Ethernet ]]; then
		value=$(grep -l ':ffff:c613:' "$port"/gids/* 2>/dev/null | sort -V | tail -1 || true)
		options+=(--gid-index "${value##*/}")
	fi
	"$3" "${options[@]}" --ib-port $far_port >/dev/null &
	await_listener $PERFTEST_PORT
	value=$("$3" "${options[@]}" localhost | tail -1)
	wait $!
	echo "figure $1 $value"
}

# With Soft-RoCE as the guest's second adapter, the two take turns.
traffic() {
	local i rxe
	for ((i = 0; i < REPEATS; i++)); do
		perftest write_bw "$WEFT_DEVICE" ib_write_bw 65536 bandwidth
		perftest send_lat "$WEFT_DEVICE" ib_send_lat 8 latency
		for rxe in /sys/class/infiniband/rxe*; do
			perftest write_rate "$WEFT_DEVICE" ib_write_bw 8 message_rate
			perftest rxe.write_bw "${rxe##*/}" ib_write_bw 65536 bandwidth
			perftest rxe.send_lat "${rxe##*/}" ib_send_lat 8 latency
			perftest rxe.write_rate "${rxe##*/}" ib_write_bw 8 message_rate
		done
	done
}

many_qps() {
	local i
	for ((i = 0; i < REPEATS; i++)); do
		perftest write_bw_16 "$WEFT_DEVICE" ib_write_bw 65536 bandwidth --qp 16
	done
}

# The sender does not wait, so what counts is the rate that the receiver reports.
datagram_flood() {
	local i options=(--ib-dev "$WEFT_DEVICE" --connection UD --size 2048 --duration 2 --CPU-freq)
	for ((i = 0; i < REPEATS; i++)); do
		ib_send_bw "${options[@]}" --ib-port $far_port --output bandwidth >/tmp/received &
		await_listener $PERFTEST_PORT
		ib_send_bw "${options[@]}" localhost >/dev/null
		wait $!
		echo "figure datagram_flood $(tail -1 /tmp/received)"
	done
}

# against_iperf_server COMMAND: the second guest repeats it, while the first serves.
against_iperf_server() {
	local i
	if ((WEFT_NODE == 0)); then
		iperf3 --server --daemon
		await_listener $IPERF_PORT
	fi
	weft-barrier
	for ((i = 0; WEFT_NODE == 1 && i < REPEATS; i++)); do
		"$1"
	done
	weft-barrier
}

tcp_rate() {
	iperf3 --client rdma0 --omit 1 --time 2 --format K |
		awk '/receiver/ { print "figure tcp", $7 / 1024 }'
	# The server listens afresh for each test.
	sleep 0.5
}

tcp() {
	against_iperf_server tcp_rate
}

# effort COUNTER: of this guest's first adapter and the other's together
effort() {
	{ weft-fault effort node0.0 && weft-fault effort node1.0; } |
		awk -v RS='[ \n]' -F = -v name="$1" '$1 == name { sum += $2 } END { print sum }'
}

# tcp_streams COUNT
tcp_streams() {
	local writes interrupts
	writes=$(effort writes) interrupts=$(effort interrupts)
	iperf3 --client rdma0 --parallel "$1" --time 3 --json >/tmp/iperf
	writes=$(($(effort writes) - writes)) interrupts=$(($(effort interrupts) - interrupts))
	awk -F '[:,]' -v n="$1" -v writes="$writes" -v interrupts="$interrupts" '
		/"sum_received"/ { total = 1 }
		total && /"bytes"/ { mib = $2 / 1048576 }
		total && /"bits_per_second"/ {
			print "figure tcp." n, $2 / 8 / 1048576
			print "figure tcp." n ".writes", writes / mib
			print "figure tcp." n ".interrupts", interrupts / mib
			exit
		}' /tmp/iperf
	sleep 0.5
}

one_stream_and_eight() {
	tcp_streams 1
	tcp_streams 8
}

ethernet_tcp() {
	against_iperf_server one_stream_and_eight
}

# frames NAME FROM TO OURS DIRECTION: these are interfaces in sysfs, and one end is OURS.
frames() {
	local i setting before instructions counter=$4/statistics/$5_packets
	echo rem_device_all >/proc/net/pktgen/kpktgend_0
	echo "add_device ${2##*/}" >/proc/net/pktgen/kpktgend_0
	for setting in "count $FRAMES" "pkt_size 1514" "clone_skb 1000" "dst 203.0.113.1" \
		"dst_mac $(<"$3/address")"; do
		echo "$setting" >"/proc/net/pktgen/${2##*/}"
	done
	for ((i = 0; i < REPEATS; i++)); do
		before=$(<"$counter")
		instructions=$(python3 -IS profile.py "$(basename "$(readlink "$4/device/driver")")" \
			/proc/net/pktgen/pgctrl start)
		echo "figure $1 $((instructions / ($(<"$counter") - before)))"
	done
}

# The guest's first adapter is a virtio NIC, so that the driver does only one half of the work.
frame_instructions() {
	local ours=(/sys/bus/pci/drivers/*ionic/0*/net/*) other=(/sys/class/infiniband/rxe*/parent)
	other=("/sys/class/net/$(<"${other[0]}")")
	known_loop
	modprobe pktgen
	# The limit is for each tick, and an idle processor has none.
	echo 100000000 >/proc/sys/kernel/perf_event_max_sample_rate
	echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
	frames transmit "${ours[0]}" "${other[0]}" "${ours[0]}" tx
	frames receive "${other[0]}" "${ours[0]}" "${ours[0]}" rx
}

idle() {
	local i before after
	((WEFT_NODE == 0)) || return 0
	for ((i = 0; i < REPEATS; i++)); do
		before=$(weft-fault clock)
		sleep 3
		after=$(weft-fault clock)
		echo "$before $after" | awk -F '[ =]' '{ print "figure idle", ($8 - $4) / ($6 - $2) }'
	done
}

# In KiB. The pages on the processors' own lists are free too, but MemFree leaves them out.
free_memory() {
	local cache
	sleep 2
	echo 3 >/proc/sys/vm/drop_caches
	for cache in /sys/kernel/slab/*/shrink; do
		echo 1 >"$cache"
	done
	echo 1 >/proc/sys/vm/stat_refresh
	awk '$1 == "nr_free_pages" || $1 == "count:" { pages += $2 } END { print 4 * pages }' \
		/proc/zoneinfo
}

# What an unbind gives back. It comes last, since the subnet manager and IPoIB must go first.
memory() {
	local function driver interface bound
	function=$(readlink -f "$DEVICE/device")
	driver=$(readlink -f "$function/driver")
	modprobe --remove ib_ipoib
	pkill --signal KILL --exact opensm || true
	echo "${function##*/}" >"$driver/unbind"
	echo "${function##*/}" >"$driver/bind"
	for interface in "$function"/net/*; do
		ip link set "${interface##*/}" up
	done
	free_memory >/dev/null
	bound=$(free_memory)
	echo "${function##*/}" >"$driver/unbind"
	echo "figure memory $(($(free_memory) - bound))"
}

touch /tmp/observed
for measurement; do
	"$measurement"
done
cat /tmp/observed
