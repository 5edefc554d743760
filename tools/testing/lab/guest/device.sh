# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# For guest scripts that watch the first adapter, take it away and bring it back.
# Source ktap.sh first.

readonly DEVICE=/sys/class/infiniband/$WEFT_DEVICE
PCI=$(basename "$(readlink "$DEVICE/device")")
DRIVER=$(readlink -f "$DEVICE/device/driver")

port_is() {
	[[ $(cat "$DEVICE/ports/$1/state" 2>/dev/null) == *"$2" ]]
}

bound_to() {
	[[ $(readlink "/sys/bus/pci/devices/$PCI/driver") == */"$1" ]]
}

# refuses_the_host_bridge MESSAGE
refuses_the_host_bridge() {
	local override=/sys/bus/pci/devices/0000:00:00.0/driver_override
	echo "${DRIVER##*/}" >$override
	if echo 0000:00:00.0 >"$DRIVER/bind"; then
		return 1
	fi
	echo >$override
	logged "$1"
}

# Starts ibv_asyncwatch, as a program that has the device open.
watch_events() {
	# The first look at the file may come before the background shell has emptied it.
	rm -f /tmp/events
	stdbuf -oL ibv_asyncwatch -d "$WEFT_DEVICE" >/tmp/events &
	# shellcheck disable=SC2064
	trap "kill $! 2>/dev/null || true; cat /tmp/events" EXIT
	await grep -q 'async event FD' /tmp/events
}

event_arrives() {
	await grep -q "$1" /tmp/events
}

# Prints the processors of each completion interrupt.
completion_cpus() {
	local irq
	while read -r irq; do
		cat "/proc/irq/$irq/smp_affinity_list"
	done < <(sed -n "s/^ *\([0-9]*\):.*${DRIVER##*/}-comp.*/\1/p" /proc/interrupts)
}

probes() {
	dmesg | grep -c 'completion vectors'
}

probed_more_than() {
	(($(probes) > $1))
}

# The next two need a function carries_traffic_again from the script.

unbind_does_not_wait_for_programs() {
	watch_events
	limited sh -c "echo $PCI >$DRIVER/unbind"
	event_arrives IBV_EVENT_DEVICE_FATAL
	echo "$PCI" >"$DRIVER/bind"
	carries_traffic_again
}

# recovers_after COMMAND...: programs hear that COMMAND killed the device, and it is probed anew.
recovers_after() {
	local before
	before=$(probes)
	watch_events
	"$@"
	event_arrives IBV_EVENT_DEVICE_FATAL
	await probed_more_than "$before"
}

_die_with_kernel_requests() {
	local consumer
	/opt/weft/selftests/kverbs/kverbs.sh --case device_death &
	consumer=$!
	await sh -c "dmesg | grep -q 'waiting for the device to die'"
	weft-fault fatal "node$WEFT_NODE.0"
	wait $consumer
}

kernel_requests_are_flushed_at_death() {
	recovers_after _die_with_kernel_requests
	carries_traffic_again
}
