#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# ionic.sh CASE...
#
# What the RDMA half of weft_ionic does that no traffic shows. Node 1 is put through it; node 0 has
# Soft-RoCE and answers rping. The counters' names are the model's own.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=device.sh
. ./device.sh
# shellcheck source=network.sh
. ./network.sh

readonly SELFTESTS=/opt/weft/selftests
readonly TRACING=/sys/kernel/tracing
readonly LINK=$WEFT_DEVICE/1
readonly PIPES=2
# Beside RDMA's, the driver needs one for commands and at least one for Ethernet.
readonly OTHER_VECTORS=2
readonly ALL_VECTORS=32
readonly MESSAGES=100 MESSAGE_SIZE=1000 ECHO_PORT=7001

carries_traffic() {
	limited rping -c -a rdma0 -C 3 -S 5000 -V -v | grep -c 'ping data' | grep -x 3
}

carries_traffic_again() {
	await test -e "$DEVICE/ports/1/state"
	await configure_interface
	await port_is 1 ACTIVE
	await has_gid ffff:c613:0002
	# The peer may remember an Ethernet address that this interface no longer has.
	await ping -c 1 -W 1 rdma0
	carries_traffic
}

rebind() {
	echo "$PCI" >"$DRIVER/unbind"
	echo "$PCI" >"$DRIVER/bind"
}

# has_completion_cpus CPU...: each has an interrupt of each pipe, and every vector delivers events.
has_completion_cpus() {
	local cpu
	diff <(completion_cpus) <(for cpu; do seq "$PIPES" | sed "s/.*/$cpu/"; done)
	ibv_devinfo -v -d "$WEFT_DEVICE" | grep -E "num_comp_vectors:\s+$#\$"
	limited "$SELFTESTS/rdma/cq" --case any_qp_wakes_every_vector
}

a_vector_for_each_cpu() {
	has_completion_cpus 0 1
}

fewer_vectors_than_cpus() {
	trap 'weft-fault vectors node1.0 $ALL_VECTORS' EXIT
	# One more than the least, which is of no use to two pipes.
	weft-fault vectors node1.0 $((OTHER_VECTORS + 2 * PIPES + 1))
	rebind
	carries_traffic_again
	has_completion_cpus 0
}

too_few_vectors_leave_ethernet() {
	trap 'weft-fault vectors node1.0 $ALL_VECTORS; rebind' EXIT
	weft-fault vectors node1.0 $((OTHER_VECTORS + 2 * PIPES - 1))
	rebind
	dmesg | grep 'too few interrupt vectors'
	test ! -e "$DEVICE"
	configure_interface
	await ping -c 1 -W 1 rdma0
}

one_cpu_is_enough() {
	trap 'echo 1 >/sys/devices/system/cpu/cpu1/online' EXIT
	echo 0 >/sys/devices/system/cpu/cpu1/online
	rebind
	carries_traffic_again
	has_completion_cpus 0
}

# It has no room for a terminator, so whatever shows it must count the bytes.
longest_node_description_reads_back() {
	local text file
	text=$(printf 'd%.0s' {1..64})
	printf %s "$text" >"$DEVICE/node_desc"
	cmp "$DEVICE/node_desc" <(echo "$text")
	for file in "$DEVICE"/{hca_type,hw_rev,fw_ver}; do
		grep -axE '[[:print:]]{1,64}' "$file" | cmp - "$file"
	done
}

# Node 0 notes the Ethernet source of each RoCE packet from here, and forgets it when asked.
packets_came_from() {
	carries_traffic
	socat -u TCP:node0:7000 - | diff - <(echo "$1")
}

packets_carry_the_source_address() {
	local name original
	name=$(interface)
	original=$(<"/sys/class/net/$name/address")
	packets_came_from "$original"

	# shellcheck disable=SC2064
	trap "ip link set $name address $original" EXIT
	ip link set "$name" address 02:00:5e:00:53:01
	ip neighbour flush dev "$name"
	await ping -c 1 -W 1 rdma0
	await has_gid fe80:0000:0000:0000:0000:5eff:fe00:5301
	await has_gid ffff:c613:0002
	socat -u TCP:node0:7000 -
	packets_came_from 02:00:5e:00:53:01
}

# port_counter NAME: both of the ways to read it agree.
port_counter() {
	local value
	value=$(<"$DEVICE/ports/1/hw_counters/$1")
	rdma statistic show link "$LINK" | grep -qw "$1 $value" && echo "$value"
}

# between LOW VALUE HIGH
between() {
	echo "$1 <= $2 <= $3"
	(($1 <= $2 && $2 <= $3))
}

# pingpong TCP-PORT ARG...
pingpong() {
	exec ibv_rc_pingpong -d "$WEFT_DEVICE" -g "$(ipv4_gid)" -e -s "$MESSAGE_SIZE" -p "$@"
}

# Starts a server that expects more than its client will send, so that its QP stays.
start_server() {
	pingpong "$1" -n $((2 * MESSAGES)) &
	servers+=($!)
	trap 'kill "${servers[@]}"; wait' EXIT
	await tcp_listening "$1"
}

run_client() {
	(pingpong "$1" -n "$MESSAGES" localhost) &
	wait $!
}

# In loopback the port sends and receives both ends' messages, and at most one answer to each.
port_counters_follow_traffic() {
	local name packets=$((2 * MESSAGES))
	local -A before
	echo 0 >"$DEVICE/ports/1/hw_counters/lifespan"
	start_server 18601
	for name in {tx,rx}_{packets,bytes} send_errors rx_access_errors; do
		before[$name]=$(port_counter "$name")
	done
	run_client 18601
	limited "$SELFTESTS/rdma/errors" --case responder_learns_of_access_error

	for name in tx rx; do
		between "$packets" $(($(port_counter "${name}_packets") - before[${name}_packets])) \
			$((2 * packets + 20))
		between $((packets * MESSAGE_SIZE)) \
			$(($(port_counter "${name}_bytes") - before[${name}_bytes])) \
			$((packets * (MESSAGE_SIZE + 200)))
	done
	for name in send_errors rx_access_errors; do
		between 1 $(($(port_counter "$name") - before[$name])) 1
	done
}

# qp_of PID
qp_of() {
	rdma resource show qp link "$LINK" pid "$1" | grep -oP 'lqpn \K\d+'
}

# set_counter NAME [FILTER]...
set_counter() {
	rdma statistic qp show link "$LINK" "${@:2}" | grep -oP "\b$1 \K\d+"
}

qp_counters_follow_their_own_qp() {
	local busy idle
	start_server 18602
	start_server 18603
	busy=$(qp_of "${servers[0]}")
	idle=$(qp_of "${servers[1]}")
	rdma statistic qp bind link "$LINK" lqpn "$busy"
	rdma statistic qp bind link "$LINK" lqpn "$idle"
	run_client 18602

	between "$MESSAGES" "$(set_counter tx_packets lqpn "$busy")" $((2 * MESSAGES + 10))
	between $((MESSAGES * MESSAGE_SIZE)) "$(set_counter rx_bytes lqpn "$busy")" \
		$((MESSAGES * (MESSAGE_SIZE + 200)))
	between 0 "$(set_counter tx_packets lqpn "$idle")" 0
}

# The client's QP joins the server's set, which must not forget what it sent.
qp_counters_keep_what_is_gone() {
	rdma statistic qp set link "$LINK" auto type on
	start_server 18604
	run_client 18604
	between $((2 * MESSAGES * MESSAGE_SIZE)) "$(set_counter tx_bytes)" \
		$((2 * MESSAGES * (MESSAGE_SIZE + 200)))
	rdma statistic qp set link "$LINK" auto off
}

# The RDMA core adds what the sets have counted to the port's counters.
port_counters_count_bound_qps_once() {
	rdma statistic qp set link "$LINK" auto type on
	port_counters_follow_traffic
	rdma statistic qp set link "$LINK" auto off
}

# events_are EVENT...: exactly these have come, in this order.
events_are() {
	[[ $(grep -oP 'IBV_EVENT_PORT_\K\w+' /tmp/events | xargs) == "$*" ]]
}

link_events_arrive() {
	watch_events
	weft-fault link node1.0 1 down
	await events_are ERR
	await port_is 1 DOWN
	weft-fault link node1.0 1 up
	await events_are ERR ACTIVE

	ip link set "$(interface)" down
	await events_are ERR ACTIVE ERR
	grep Disabled "$DEVICE/ports/1/phys_state"
	carries_traffic_again
	events_are ERR ACTIVE ERR ACTIVE
}

# Each read is a query_port. Prints a line whenever the port comes or goes.
poll_port() {
	local rate now last=
	while :; do
		now=gone
		read -r rate 2>/dev/null <"$DEVICE/ports/1/rate" && now="at $rate"
		[[ ${now%% *} == "$last" ]] || echo "$now"
		last=${now%% *}
	done
}

port_was_last() {
	tail -n 1 /tmp/port | grep "^$1"
}

port_can_be_queried_while_its_interface_goes() {
	: >/tmp/port
	poll_port >>/tmp/port &
	# shellcheck disable=SC2064
	trap "kill $!" EXIT
	await port_was_last at
	for _ in 1 2 3; do
		echo "$PCI" >"$DRIVER/unbind"
		await port_was_last gone
		echo "$PCI" >"$DRIVER/bind"
		await port_was_last at
	done
	carries_traffic_again
}

# Reading the counters takes one admin command.
slow_command_does_not_kill_the_device() {
	local before start
	before=$(probes)
	echo 0 >"$DEVICE/ports/1/hw_counters/lifespan"
	trap 'weft-fault delay node1.0 0' EXIT
	weft-fault delay node1.0 5000
	start=$SECONDS
	grep -xE '[0-9]+' "$DEVICE/ports/1/hw_counters/tx_packets"
	((SECONDS - start >= 4))
	weft-fault delay node1.0 0
	carries_traffic
	test "$(probes)" = "$before"
}

is_sending() {
	(($(<"$DEVICE/ports/1/hw_counters/tx_packets") > $1 + 500))
}

# A kernel consumer is left with requests that only software can complete.
die_under_traffic() {
	local before consumer
	before=$(<"$DEVICE/ports/1/hw_counters/tx_packets")
	"$SELFTESTS/kverbs/kverbs.sh" --case past_16_bits.rc_send >/tmp/consumer &
	consumer=$!
	await is_sending "$before"
	weft-fault fatal node1.0
	wait "$consumer" || true
	cat /tmp/consumer
	grep "got 'WR flushed'" /tmp/consumer
}

recovers_from_firmware_death() {
	recovers_after die_under_traffic
	carries_traffic_again
}

# Gives a line to the TCP connection every 50 ms, and notes it.
keep_talking() {
	local count=0
	until [[ -e /tmp/enough ]]; do
		echo "$((count++)) $SRANDOM"
		sleep 0.05
	done | tee /tmp/said
}

rdma_is_back() {
	await grep -qx running "$FUNCTION/recovery/state"
	await port_is 1 ACTIVE
	await has_gid ffff:c613:0002
	carries_traffic
}

# outlasts COMMAND...: TCP and RDMA both stream while it kills the RDMA device. The TCP connection
# loses nothing, and nothing is set up again.
outlasts() {
	local talker pinger
	rm -f /tmp/{enough,heard,pinged}
	keep_talking | limited socat -t "$CASE_SECONDS" - "TCP:rdma0:$ECHO_PORT" >/tmp/heard &
	talker=$!
	stdbuf -oL rping -c -a rdma0 -S 5000 -V -v 2>&1 | cut -c1-20 >/tmp/pinged &
	pinger=$(jobs -p %+)
	await test -s /tmp/heard -a -s /tmp/pinged

	recovers_after "$@"
	kill -KILL "$pinger" 2>/dev/null || true
	rdma_is_back
	touch /tmp/enough
	wait "$talker"
	cmp /tmp/said /tmp/heard
}

# resets_only_rdma REASON COMMAND...
resets_only_rdma() {
	local losses before
	losses=/sys/class/net/$(interface)/carrier_down_count
	before=$(<"$losses")
	outlasts "${@:2}"
	dmesg | grep 'device stopped' | tail -n 1 | grep "RDMA device stopped: .*$1"
	[[ $(<"$losses") == "$before" ]]
}

# A program that is killed has its QP destroyed first.
refuse_a_destroy() {
	pingpong 18605 -n 1 &
	await tcp_listening 18605
	weft-fault refuse node1.0 1
	kill -KILL $!
}

refused_destroy_resets_only_rdma() {
	resets_only_rdma 'would not give an object back' refuse_a_destroy
}

# Reading the counters takes one admin command.
leave_a_command_unanswered() {
	echo 0 >"$DEVICE/ports/1/hw_counters/lifespan"
	weft-fault wedge node1.0
	cat "$DEVICE/ports/1/hw_counters/tx_packets" || true
}

unanswered_command_resets_only_rdma() {
	resets_only_rdma 'timed out' leave_a_command_unanswered
}

event_overrun_resets_only_rdma() {
	resets_only_rdma overran weft-fault flood node1.0 5000
}

upgrade() {
	mkdir -p /tmp/firmware
	echo -n /tmp/firmware >/sys/module/firmware_class/parameters/path
	echo WEFTSIM >/tmp/firmware/image
	devlink dev flash "pci/$PCI" file image
	weft-fault restart node1.0
}

tcp_and_rdma_outlast_an_upgrade() {
	outlasts upgrade
	grep -F weft-sim+ "$DEVICE/fw_ver"
}

# bind_with_refusal N: fails if the bind does.
bind_with_refusal() {
	[[ ! -e $FUNCTION/driver ]] || echo "$PCI" >"$DRIVER/unbind"
	weft-fault refuse node1.0 "$1"
	dmesg --clear
	echo >"$TRACING/trace"
	echo "$PCI" >"$DRIVER/bind"
}

# Each command of a probe is refused in turn, up to the last that makes the RDMA admin queue.
refusals_that_linux_accepts_are_accepted() {
	local nth command accepted=()
	# The log would leave out some of so many refusals.
	echo 1 >"$TRACING/events/weft/weft_command/enable"
	for ((nth = 1; nth < 50; nth++)); do
		bind_with_refusal "$nth" || continue
		command=$(grep -m1 -oP 'IONIC_CMD_\K\w+(?= .*err=-5)' "$TRACING/trace")
		accepted+=("$command")
		await test -e "$DEVICE/ports/1/state"
		if logged 'only 4 of 6 event queues'; then
			carries_traffic_again
			has_completion_cpus 0
			accepted+=(fewer)
		fi
		[[ $command != PORT_SETATTR ]] || carries_traffic_again
		[[ $command != RDMA_CREATE_ADMINQ ]] || break
	done
	echo "${accepted[*]}"
	for command in fewer RESET PORT_SETATTR Q_IDENTIFY RDMA_{RESET_LIF,CREATE_{EQ,CQ,ADMINQ}}; do
		[[ " ${accepted[*]} " == *" $command "* ]]
	done
	rebind
	carries_traffic_again
}

if ((WEFT_NODE == 0)); then
	python3 roce_sources.py "$(interface)" 7000 &
	rping -s -P -a rdma0 -S 5000 &>/dev/null &
	socat -t "$CASE_SECONDS" "TCP-LISTEN:$ECHO_PORT,fork" EXEC:cat &>/dev/null &
	await cm_listening
	await tcp_listening 7000
	await tcp_listening $ECHO_PORT
fi
weft-barrier

if ((WEFT_NODE == 1)); then
	for name; do
		check "$name" "$name"
	done
fi
weft-barrier
finish
