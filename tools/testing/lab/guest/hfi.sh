#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: hfi.sh CASE...
#
# What weft_hfi's chip layer does that no traffic shows. One guest has both boards: the QLE7342 is
# put through it, and the QLE7340 has the subnet manager and is the other end of all traffic.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

readonly WITNESS=qib0 CARD=node0.1
WEFT_DEVICE=qib1

# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=device.sh
. ./device.sh

readonly PEER=/opt/weft/selftests/rdma/peer
readonly PERFTEST_PORT=18515
# Of each port of a QLE7342.
readonly EAGER_BUFFERS=1024 HEADER_ENTRIES=4096

probes() {
	dmesg | grep -c "$PCI: qib1: QLE7342"
}

logged_like() {
	dmesg | grep -E "$1"
}

unbind() {
	limited sh -c "echo $PCI >$DRIVER/unbind"
}

bind() {
	echo "$PCI" >"$DRIVER/bind"
}

# carries_traffic [PORT [CASES]]: compares the data, in both directions.
carries_traffic() {
	local port=${1:-1} cases=${2:-traffic.rc_write} server
	await port_is "$port" ACTIVE
	limited "$PEER" -d "$WITNESS" --case "$cases" >/tmp/server &
	server=$!
	limited "$PEER" -d "$WEFT_DEVICE" -p "$port" --case "$cases" --connect localhost |
		tee /tmp/client
	wait "$server"
	grep -q '^ok' /tmp/client
	! grep '# SKIP' /tmp/client
}

carries_traffic_again() {
	carries_traffic
}

# stream FROM TO OPTION...: starts RDMA writes, and sets `sender` and `receiver`.
stream() {
	local from=$1 to=$2
	shift 2
	timeout "$CASE_SECONDS" ib_write_bw --ib-dev "$to" --CPU-freq "$@" &>/tmp/receiver &
	receiver=$!
	await tcp_listening "$PERFTEST_PORT"
	timeout "$CASE_SECONDS" ib_write_bw --ib-dev "$from" --CPU-freq "$@" localhost &>/tmp/sender &
	sender=$!
}

counter() {
	cat "$DEVICE/ports/1/counters/$1"
}

counter_exceeds() {
	(($(counter "$1") > $2))
}

# An endless stream from the QLE7342, which is under way on return.
start_load() {
	local before
	await port_is 1 ACTIVE
	before=$(counter port_xmit_packets)
	stream "$WEFT_DEVICE" "$WITNESS" --iters 5000000 --size 65536 "$@"
	await counter_exceeds port_xmit_packets $((before + 1000))
}

# The sender must be told of the failure, and then be able to destroy its QP.
load_fails() {
	local status=0
	wait "$sender" || status=$?
	wait "$receiver" || true
	((status == 1))
	grep 'Completion with error' /tmp/sender
}

# perftest does not listen for the event that says its device has gone.
end_load() {
	kill "$sender" "$receiver" 2>/dev/null || true
	wait "$sender" "$receiver" || true
}

vectors() {
	grep -c "weft_hfi.*@$PCI" /proc/interrupts
}

boards_are_told_apart() {
	local single=/sys/class/infiniband/$WITNESS
	grep QLE7340 "$single/hca_type"
	grep QLE7342 "$DEVICE/hca_type"
	[[ $(ls "$single/ports") == 1 && $(ls "$DEVICE/ports") == $'1\n2' ]]
	[[ $(<"$single/node_guid") != $(<"$DEVICE/node_guid") ]]
	[[ $(<"$DEVICE/ports/1/gids/0") != $(<"$DEVICE/ports/2/gids/0") ]]
	grep -x '40 Gb/sec (4X QDR)' "$DEVICE/ports/1/rate"
	(($(vectors) == 5))
}

both_ports_carry_traffic() {
	carries_traffic 1 'traffic.*'
	carries_traffic 2 'traffic.*'
}

a_cable_comes_and_goes_alone() {
	local before
	before=$(<"$DEVICE/ports/2/counters/link_downed")
	watch_events
	weft-fault link "$CARD" 2 down
	event_arrives 'IBV_EVENT_PORT_ERR (10), port 2'
	carries_traffic 1
	weft-fault link "$CARD" 2 up
	event_arrives 'IBV_EVENT_PORT_ACTIVE (9), port 2'
	carries_traffic 2
	(($(<"$DEVICE/ports/2/counters/link_downed") > before))
	! grep 'port 1' /tmp/events
}

link_drops_with_dma_in_flight() {
	start_load
	weft-fault stall "$CARD"
	weft-fault link "$CARD" 1 down
	load_fails
	weft-fault link "$CARD" 1 up
	carries_traffic
	# The packets were completed when the link went, not by the next case's watchdog.
	! logged_like 'makes no progress'
}

# Packets that never left cost the sender no retry, so its connection outlasts the stall.
a_stalled_engine_is_restarted() {
	start_load
	weft-fault stall "$CARD"
	await logged_like 'port 1: send DMA makes no progress'
	await counter_exceeds port_xmit_packets $(($(counter port_xmit_packets) + 10000))
	end_load
	carries_traffic
}

# flood PACKETS: sends that many while the driver hears of none, and sets `lost`.
flood() {
	local file=$DEVICE/ports/1/rcv_overflows before
	await port_is 1 ACTIVE
	before=$(<"$file")
	weft-fault delay "$CARD" 600000
	stream "$WITNESS" "$WEFT_DEVICE" --connection UC --size 1024 --iters "$1"
	wait "$sender"
	wait "$receiver"
	lost=$(($(<"$file") - before))
	echo "lost $lost of $1"
}

eager_buffers_overflow() {
	trap 'weft-fault delay $CARD 1' EXIT
	flood $((2 * EAGER_BUFFERS))
	((lost >= EAGER_BUFFERS && lost < 2 * EAGER_BUFFERS))
	weft-fault delay "$CARD" 1
	carries_traffic
}

# Headers keep arriving when there is no buffer for their payload, until their own queue is full.
# Only then is an SMP dropped without a trace in the queue.
header_queue_overflows() {
	local before
	before=$(counter VL15_dropped)
	trap 'weft-fault delay $CARD 1' EXIT
	flood $((HEADER_ENTRIES + 100))
	if smpquery -C "$WITNESS" -t 100 nodeinfo $(($(<"$DEVICE/ports/1/lid"))); then
		return 1
	fi
	await counter_exceeds VL15_dropped "$before"
	weft-fault delay "$CARD" 1
	carries_traffic
}

# The sum of one of the QLE7342's vectors over the processors.
interrupts() {
	awk -v name="$1@$PCI" '$NF == name { for (i = 2; $i ~ /^[0-9]+$/; i++) sum += $i }
		END { print sum + 0 }' /proc/interrupts
}

# They would take the processor that has to empty the queue. The driver pauses them for 20 ms.
# Each pause begins with two, because the error is still pending when its interrupt is cleared.
overflows_seldom_interrupt() {
	local start=$SECONDS before count
	before=$(interrupts weft_hfi)
	trap 'weft-fault delay $CARD 1' EXIT
	flood $((8 * HEADER_ENTRIES))
	count=$(($(interrupts weft_hfi) - before))
	echo "$count interrupts"
	((lost > 7 * HEADER_ENTRIES && count > 0 && count <= 100 * (SECONDS - start + 1)))
	weft-fault delay "$CARD" 1
	carries_traffic
}

# With three contexts a port, the vectors 0 to 2 are those that receive for the first.
receives_on_several_contexts() {
	local vector before=()
	await port_is 1 ACTIVE
	for vector in 0 1 2; do
		before+=("$(interrupts "weft_hfi-comp$vector")")
	done
	both_ports_carry_traffic
	for vector in 0 1 2; do
		(($(interrupts "weft_hfi-comp$vector") > before[vector]))
	done
}

# Only the kernel can have a region invalidated. The sends go from one port to the other.
invalidating_sends() {
	await port_is 1 ACTIVE
	await port_is 2 ACTIVE
	limited /opt/weft/selftests/kverbs/kverbs.sh --device "$WEFT_DEVICE" --port 1 --far-port 2 \
		--case 'remote_invalidation.rc_write'
}

a_full_send_with_invalidate_arrives() {
	trap 'weft-fault ieth-payload $CARD 0' EXIT
	weft-fault ieth-payload "$CARD" 1
	invalidating_sends
	carries_traffic 2
}

# On such a chip that send cannot arrive, and the attempt must cost the other traffic nothing.
larger_buffers_are_not_trusted() {
	unbind
	bind
	trap 'weft-fault ieth-payload $CARD 0; weft-fault small-buffers $CARD 0' EXIT
	weft-fault ieth-payload "$CARD" 1
	weft-fault small-buffers "$CARD" 1
	grep 'at: by a send of 4096 bytes' <(invalidating_sends)
	logged_like 'port 2: a full send with invalidate needs an MTU of 2048'
	carries_traffic 2
}

unbind_under_load() {
	start_load --bidirectional
	watch_events
	unbind
	event_arrives IBV_EVENT_DEVICE_FATAL
	end_load
	bind
	carries_traffic
}

# refused FAULT VALUE NORMAL MESSAGE
refused() {
	local status=0
	weft-fault "$1" "$CARD" "$2"
	bind || status=$?
	weft-fault "$1" "$CARD" "$3"
	((status))
	logged_like "$4"
}

other_boards_are_refused_by_name() {
	unbind
	refused board 6 2 'QMH7342 revision 2 is not supported'
	refused board 77 2 'unknown board 77'
	refused revision 1 2 'QLE7342 revision 1 is not supported'
	bind
	carries_traffic
}

other_devices_are_refused() {
	refuses_the_host_bridge 'is not an IBA7322'
}

works_with_intx() {
	unbind
	echo 0 >"/sys/bus/pci/devices/$PCI/msi_bus"
	bind
	echo 1 >"/sys/bus/pci/devices/$PCI/msi_bus"
	logged_like "$PCI: qib1: .*INTx"
	(($(vectors) == 1))
	carries_traffic 1
	carries_traffic 2
	unbind
	bind
}

recovers_from_a_freeze() {
	start_load
	recovers_after weft-fault fatal "$CARD"
	end_load
	logged_like 'device stopped'
	logged_like 'the chip is frozen, resetting it'
	carries_traffic
}

replug() {
	await port_is 1 ACTIVE
	weft-fault link "$CARD" 1 down
	await port_is 1 DOWN
	weft-fault link "$CARD" 1 up
}

# A new cable is tuned for 2 s later, and by then the kernel may be resetting a stopped chip. The
# consumer holds the device in that state.
a_stopped_chip_is_not_tuned() {
	local tracing=/sys/kernel/tracing
	echo 1 >"$tracing/events/workqueue/workqueue_execute_start/enable"
	replug
	await grep hfi_link_cable_work "$tracing/trace"

	insmod /opt/weft/selftests/stuck_consumer/stuck_consumer.ko
	trap 'echo N >/sys/module/stuck_consumer/parameters/stuck' EXIT
	replug
	weft-fault fatal "$CARD"
	await logged 'a consumer is stuck'
	: >"$tracing/trace"
	sleep 3
	! grep hfi_link_cable_work "$tracing/trace"
}

# With the special trigger the engines are idle, and never interrupt.
sends_without_the_engines() {
	grep -x Y /sys/module/weft_hfi/parameters/special_trigger
	both_ports_carry_traffic
	grep -E 'weft_hfi-comp[13]@' /proc/interrupts |
		awk '{ print; count += $2 + $3 } END { exit count || NR != 3 }'
}

# In KiB, with the pages that each processor keeps at hand.
free_memory() {
	echo 3 >/proc/sys/vm/drop_caches
	awk '$1 == "nr_free_pages" || $1 == "count:" { pages += $2 } END { print 4 * pages }' \
		/proc/zoneinfo
}

# What is not memory: interrupts, BAR claims, mappings and character devices.
holdings() {
	grep -o 'weft_hfi.*' /proc/interrupts /proc/iomem
	grep -c ioremap /proc/vmallocinfo
	ls /dev/ipath*
}

# Sees a leak of queues or buffers. Small objects are for kmemleak, on the debug kernel.
binding_leaks_nothing() {
	local bound first round
	bound=$(free_memory)
	unbind
	first=$(free_memory)
	holdings >/tmp/holdings
	for round in 1 2 3 4; do
		bind
		# The other rounds end before the link has trained.
		((round != 2)) || await port_is 1 ACTIVE
		unbind
	done
	holdings | diff /tmp/holdings -
	echo "KiB free: $bound when bound, $first after one round, $(free_memory) after five"
	((first - bound > 8192 && first - $(free_memory) < 4096))
	bind
	carries_traffic
}

# give_all_to DRIVER
give_all_to() {
	local function
	for function in /sys/class/infiniband/*/device; do
		echo "$1" >"$function/driver_override"
	done
}

# Each starts on the chips as the other left them. Both name their first card qib0, so the cards
# go together. This comes last, for the subnet manager goes with them.
takes_turns_with_ib_qib() {
	if ! modinfo ib_qib &>/dev/null; then
		modinfo weft_hfi | grep 'alias: *pci:v00001077d00007322'
		echo "this kernel has no ib_qib"
		return 4
	fi
	if modinfo weft_hfi | grep alias:; then
		return 1
	fi
	modprobe --remove ib_ipoib
	kill "$(pidof opensm)"
	await sh -c '! pidof opensm'

	give_all_to ib_qib
	rmmod weft_hfi
	modprobe ib_qib
	bound_to ib_qib
	await port_is 1 INIT
	give_all_to weft_hfi
	rmmod ib_qib
	modprobe weft_hfi
	bound_to weft_hfi
	await port_is 1 INIT
	opensm --daemon --log_file /var/log/opensm.log
	carries_traffic
}

for name; do
	check "$name" "$name"
done
finish
