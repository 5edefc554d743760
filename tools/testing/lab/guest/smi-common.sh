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

each() {
	all check "$1" "$1"
}

# client CASE [SETTING]...
client() {
	limited /opt/weft/selftests/smi/smi.sh "device=$WEFT_DEVICE" "only=$1" "${@:2}"
}

# What the watcher has said so far no longer counts.
forget() {
	stat -c %s /tmp/uevents >/tmp/uevents.old
	dmesg --read-clear >>/tmp/dmesg.old
}

uevent_came() {
	tail -c "+$(($(</tmp/uevents.old) + 1))" /tmp/uevents |
		awk -v RS= "/ACTION=change\n/ && /NAME=$WEFT_DEVICE\n/ && /WEFT_SMI_PORT=$1\n/ &&
			/WEFT_SMI_EVENT=$2\n/ { found = 1 } END { exit !found }"
}

# announced PORT EVENT [TEXT]: in the log and as a uevent.
announced() {
	await logged "weft_smi_watch: $WEFT_DEVICE port $1: $2: ${3:-}"
	await uevent_came "$1" "$2"
}

# says PORT LINE: the status has a line that begins so.
says() {
	grep -q "^$2" "$WATCHER/$WEFT_DEVICE/$1/status" 2>/dev/null
}

follow_uevents() {
	stdbuf -oL udevadm monitor --kernel --property --subsystem-match=infiniband >/tmp/uevents &
	await grep -q 'KERNEL - ' /tmp/uevents
	forget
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
