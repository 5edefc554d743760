# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# For the guest scripts that test weft_smi and its watcher. Source ktap.sh first.

readonly WATCHER=/sys/kernel/debug/weft_smi
# shellcheck disable=SC2034
readonly SETTINGS=/sys/module/weft_smi_watch/parameters

# on NODE COMMAND...: only that guest runs it, and the others wait for it.
on() {
	((WEFT_NODE != $1)) || "${@:2}"
	weft-barrier
}

# all COMMAND...: every guest runs it, and waits for the others.
all() {
	"$@"
	weft-barrier
}

# all_ports_are STATE
all_ports_are() {
	! grep -qv "$1" /sys/class/infiniband/*/ports/*/state
}

# start_opensm [OPTION]...: debugging option 2 has it write each line of the log at once.
start_opensm() {
	opensm --daemon --log_file /tmp/opensm.log -d 2 --timeout 5000 "$@"
	await grep -qs 'SUBNET UP' /tmp/opensm.log
}

stop_opensm() {
	local pid
	pid=$(pidof opensm)
	kill -KILL "$pid"
	await test ! -e "/proc/$pid/fd/0"
}

modules_unload() {
	limited modprobe --remove weft_smi_watch weft_smi
	test ! -e $WATCHER
	test ! -e /sys/module/weft_smi
}

# OpenSM would log errors over its attempts to join groups that nobody has made.
modprobe --remove ib_ipoib
