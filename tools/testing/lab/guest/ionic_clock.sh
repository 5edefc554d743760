# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# The cases of ionic_net.sh for the PTP clock and timestamps. They need an ionic-full.
#
# That script calls the functions by name.
# shellcheck disable=SC2317

ptp_device() {
	local found=("$PCI"/ptp/*)
	echo "/dev/${found[0]##*/}"
}

clock() {
	limited python3 -BS ionic_clock.py "$1" "$(ptp_device)"
}

clock_can_be_set_and_steered() {
	shows 'hardware-transmit .*hardware-receive .*(Clock|index): [0-9]' ethtool -T near
	clock steering
}

frames_have_timestamps() {
	clock stamps_on
	clock frames_are_stamped
	echoes "$PEER"
	clock stamps_off
}

# The counter starts afresh with the new firmware.
clock_outlasts_a_restart() {
	local device before after
	clock stamps_on
	device=$(ptp_device) before=$(clock print_lead)
	stays weft-fault fatal node0.0
	after=$(clock print_lead)
	echo "it was $before ms ahead, and is $after"
	[[ $(ptp_device) == "$device" ]]
	((after - before < 500 && before - after < 500))
	clock frames_are_stamped
	clock stamps_off
}

# Prints the index of the RoCEv2 GID of our IPv4 address.
our_gid() {
	local ports=("$PCI"/infiniband/*/ports/1) index
	for index in {0..15}; do
		[[ $(<"${ports[0]}/gids/$index") == *ffff:0a00:0001 ]] && echo "$index" && return
	done 2>/dev/null
}

completions_have_timestamps() {
	gcc -Wall -Werror -o /tmp/ionic_timestamps ionic_timestamps.c -libverbs
	await our_gid
	limited /tmp/ionic_timestamps "$(ls "$PCI/infiniband")" "$(our_gid)" "$(ptp_device)"
}
