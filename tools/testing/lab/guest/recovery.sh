# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The scenarios of survival.sh in which the card has to come back more than once, or as it was left.
#
# That script calls the functions by name, and shares its variables with them.
# shellcheck disable=SC2317,SC2154,SC2034

readonly RECOVERY=/sys/bus/pci/devices/$PCI/recovery
# From the last fault until the card has carried traffic
readonly COMEBACK_SECONDS=30

# state_is STATE [FUNCTION]
state_is() {
	grep -qsx "$1" "/sys/bus/pci/devices/${2:-$PCI}/recovery/state"
}

# device_inode [PREFIX]...: differs for each device of the card. The prefix can enter a namespace.
device_inode() {
	"$@" sh -c "stat -c %i /sys/bus/pci/devices/$PCI/infiniband/* 2>/dev/null || true"
}

# device_is_not INODE [PREFIX]...
device_is_not() {
	[[ $(device_inode "${@:2}") != "$1" ]]
}

# kill_device [PREFIX]...: returns once it has gone. The next may be there too soon to see a gap.
kill_device() {
	local inode
	inode=$(device_inode "$@")
	weft-fault fatal "$CARD"
	await device_is_not "$inode" "$@"
}

# The checks run once a second, so a card that has just died can still look well.
comes_back() {
	local start=$SECONDS CASE_SECONDS=$((COMEBACK_SECONDS * slack))
	sleep 2
	await state_is running
	selftest rdma/transfer large.rc_write
	echo "traffic again after $((SECONDS - start)) s"
	((SECONDS - start <= COMEBACK_SECONDS * slack))
}

# The driver cannot start a card while it is off the bus, so the test decides when it comes back.
take_off_the_bus() {
	local CASE_SECONDS=90
	weft-fault remove "${1:-$CARD}"
	# ENODEV
	await grep -qx 19 "/sys/bus/pci/devices/${2:-$PCI}/recovery/error"
}

count_in_log() {
	dmesg | grep -c "$1" || true
}

# dying_repeatedly SECONDS
dying_repeatedly() {
	local end=$((SECONDS + $1))
	while ((SECONDS < end)); do
		weft-fault fatal "$CARD"
		sleep 0.05
	done
	comes_back
}

refusal_in_a_recovery() {
	local failures
	failures=$(count_in_log 'cannot restart the device')
	weft-fault refuse "$CARD" 5
	weft-fault fatal "$CARD"
	comes_back
	(($(count_in_log 'cannot restart the device') > failures))
}

# The waits are 0, 1, 2, 4 and 8 s. Starting the card takes the same time after each.
dying_after_each_start() {
	local CASE_SECONDS=90 start outages=()
	rebind
	for _ in {1..5}; do
		kill_device
		start=$SECONDS
		await state_is running
		outages+=($((SECONDS - start)))
	done
	echo "the outages took ${outages[*]} s"
	((outages[4] >= outages[0] + 5))
	comes_back
}

leaving_the_bus() {
	local CASE_SECONDS=90
	take_off_the_bus
	await grep -qvx 1 "$RECOVERY/failed_starts"
	sleep 2
	grep . "$RECOVERY"/*
	state_is waiting
	[[ ! -e $DEVICE && $(<"$RECOVERY/reason") ]]
	(($(<"$RECOVERY/seconds") >= 2))
	weft-fault insert "$CARD"
	comes_back
}

unbinding_during_a_recovery() {
	local CASE_SECONDS=90 delay
	for delay in 0 0.5 1.5; do
		kill_device
		sleep $delay
		echo "$PCI" >"$DRIVER/unbind"
		sleep 2
		[[ ! -e $DEVICE && ! -e $DRIVER/$PCI ]]
		echo "$PCI" >"$DRIVER/bind"
	done
	comes_back
}

# Renames the RDMA device to "mine" and a RoCE card's interface to "mine0", and moves them to "box".
move_to_a_namespace() {
	rdma system set netns exclusive
	ip netns add box
	rdma dev set "$WEFT_DEVICE" name mine
	rdma dev set mine netns box
	! is_roce || ip link set "$(interface)" down name mine0 netns box
}

# They return to the initial namespace by themselves.
delete_the_namespace() {
	ip netns delete box
	await rdma system set netns shared
}

names_outlast_a_recovery() {
	local CASE_SECONDS=90 description
	# Not every device lets its description be changed.
	echo -n 'as I left it' >"$DEVICE/node_desc" || true
	description=$(<"$DEVICE/node_desc")
	move_to_a_namespace
	kill_device ip netns exec box
	await state_is running

	[[ ! $(rdma dev show) ]]
	[[ $(ip netns exec box cat /sys/class/infiniband/mine/node_desc) == "$description" ]]
	! is_roce || ip -netns box link show mine0
	delete_the_namespace
	await rdma dev set mine name "$WEFT_DEVICE"
	selftest rdma/transfer large.rc_write
}

names_are_taken_meanwhile() {
	local CASE_SECONDS=90
	move_to_a_namespace
	take_off_the_bus
	delete_the_namespace
	ip link add other0 type veth
	rdma link add mine type rxe netdev other0
	weft-fault insert "$CARD"
	await state_is running
	logged 'another RDMA device has taken the name mine'
	rdma link delete mine
	ip link delete other0
	selftest rdma/transfer large.rc_write
}

# For a guest with two adapters. The second comes back first, when both names are free.
two_cards_keep_their_names() {
	local CASE_SECONDS=90 other before
	for other in "$DRIVER"/????:??:??.?; do
		[[ $other == */$PCI ]] || break
	done
	before=$(echo "$DRIVER"/*/infiniband/*)
	take_off_the_bus
	take_off_the_bus "node$SUBJECT.1" "${other##*/}"
	weft-fault insert "node$SUBJECT.1"
	await state_is running "${other##*/}"
	weft-fault insert "$CARD"
	await state_is running
	diff <(echo "$before") <(echo "$DRIVER"/*/infiniband/*)
}

non_fatal_bus_error() {
	modprobe aer_inject
	selftest rdma/disruption non_fatal_bus_error
	logged "$PCI: the bus reports a non-fatal error"
}

# An emulated guest does not wake from a real sleep, so the kernel turns back after the devices.
prepare_to_suspend() {
	[[ -d /sys/module/awake_virtio ]] || insmod "$TESTS/awake_virtio/awake_virtio.ko"
	echo 1 >/sys/module/suspend/parameters/pm_test_delay
	echo devices >/sys/power/pm_test
}

suspending() {
	local CASE_SECONDS=90
	prepare_to_suspend
	await_ports
	watch_events
	echo freeze >/sys/power/state
	event_arrives IBV_EVENT_DEVICE_FATAL
	comes_back

	# Once more, with no device to stop.
	take_off_the_bus
	echo freeze >/sys/power/state
	weft-fault insert "$CARD"
	comes_back
}

# inject_bus_error BIT: of the uncorrectable errors of the card's port. Returns once it is handled.
inject_bus_error() {
	local domain bus slot function handled mask=$((1 << $1))
	IFS=:. read -r domain bus slot function < <(
		basename "$(readlink -f "/sys/bus/pci/devices/$PCI/..")"
	)
	handled=$(count_in_log 'AER: device recovery')
	# A struct aer_error_inj, in one write, with no correctable error and an empty header.
	printf '%b' "$(printf '\\x%02x' "0x$bus" "0x$slot" "$function" 0 \
		$((mask & 255)) $((mask >> 8 & 255)) $((mask >> 16 & 255)) $((mask >> 24)) \
		0{,,,}{,,,,} $((0x$domain & 255)) $((0x$domain >> 8)) 0 0)" |
		dd of=/dev/aer_inject bs=32 iflag=fullblock status=none
	until (($(count_in_log 'AER: device recovery') > handled)); do
		sleep 0.2
	done
}

# A probe that meets a fault fails, and it is for the administrator to try again.
rebind_until_it_works() {
	echo "$PCI" >"$DRIVER/unbind"
	until echo "$PCI" >"$DRIVER/bind"; do
		sleep 0.5
	done
}

# unless_busy LOCK COMMAND...
unless_busy() {
	exec 9>"/tmp/soak-$1"
	flock --nonblock 9 && echo "doing ${*:2}" && "${@:2}"
}

# write_to TEXT FILE
write_to() {
	echo "$1" >"$2"
}

# soak_event NAME NUMBER. A bus error would find no driver during a rebind, and the kernel would
# then leave the card unconfigured, so the host's own events take turns.
soak_event() {
	case $1 in
	fatal | spurious) weft-fault "$1" "$CARD" ;;
	refuse | mute) weft-fault "$1" "$CARD" "$2" ;;
	reset) unless_busy reset write_to 1 "/sys/bus/pci/devices/$PCI/reset" ;;
	rebind) unless_busy host rebind_until_it_works ;;
	suspend) unless_busy host write_to freeze /sys/power/state ;;
	malformed_packet) unless_busy host inject_bus_error 18 ;;
	completion_timeout) unless_busy host inject_bus_error 14 ;;
	esac
}

# Most of these runs lose their device, and fail.
keep_the_card_busy() {
	while [[ -e /tmp/soaking ]]; do
		timeout 5 "$TESTS/rdma/transfer" --device "$WEFT_DEVICE" "${ports[@]}" \
			--case large.rc_write --timeout 4 &>/dev/null || sleep 0.5
	done
}

# soak SECONDS. Each round has every event, in an order and with pauses that the seed decides.
soak() {
	local events=(fatal fatal spurious reset rebind suspend malformed_packet completion_timeout)
	local end=$((SECONDS + $1)) round=() pick number stops
	! has firmware || events+=(refuse)
	! has event-queues || events+=(mute)
	modprobe aer_inject
	prepare_to_suspend
	await_ports
	stops=$(count_in_log "$PCI: device stopped")

	touch /tmp/soaking
	keep_the_card_busy &
	RANDOM=$seed
	while ((SECONDS < end)); do
		((${#round[@]})) || round=("${events[@]}")
		pick=$((RANDOM % ${#round[@]})) number=$((RANDOM % 8 + 1))
		echo "seed $seed, $((end - SECONDS)) s to go: ${round[pick]} $number"
		soak_event "${round[pick]}" "$number" &
		round=("${round[@]:0:pick}" "${round[@]:pick+1}")
		sleep "$((RANDOM % 2)).$((RANDOM % 10))"
		# Between rounds, the card may have the time to come back and carry traffic.
		((${#round[@]} || end - SECONDS < 20)) || sleep $((RANDOM % 20))
	done
	rm /tmp/soaking
	wait
	! has firmware || weft-fault refuse "$CARD" 0
	weft-fault mute "$CARD" 0

	comes_back
	(($(count_in_log "$PCI: device stopped") > stops))
}
