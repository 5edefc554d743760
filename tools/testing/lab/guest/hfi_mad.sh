#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# hfi_mad.sh DEVICE
#
# The management agents of a two-port TrueScale, as another adapter sees them across the switch.
# Both are in this guest, which has no subnet manager yet.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

readonly FAR=$WEFT_DEVICE NEAR=$1
readonly DEVICE=/sys/class/infiniband/$NEAR
readonly LOG=/tmp/opensm

# port_is PORT FILE PATTERN
port_is() {
	grep -q "$3" "$DEVICE/ports/$1/$2"
}

lid() {
	echo $(($(<"$DEVICE/ports/$1/lid")))
}

# port_guid DEVICE PORT
port_guid() {
	echo "0x$(cut -d: -f5- "/sys/class/infiniband/$1/ports/$2/gids/0" | tr -d :)"
}

# far TOOL ARGUMENT...
far() {
	limited "$1" -C "$FAR" -t 5000 -y "$key" "${@:2}"
}

# shows PATTERN COMMAND...
shows() {
	"${@:2}" >/tmp/shown
	grep -E "$1" /tmp/shown || {
		cat /tmp/shown
		return 1
	}
}

# start_manager NAME DEVICE PORT PRIORITY
start_manager() {
	mkdir -p "/tmp/$1"
	cat >"/tmp/$1/conf" <<-END
		guid $(port_guid "$2" "$3")
		sm_priority $4
		m_key $key
		m_key_protection_level $((key ? 2 : 0))
		m_key_lease_period 0
		m_key_lookup FALSE
		qos TRUE
		transaction_timeout 2000
		force_log_flush TRUE
		log_file $LOG.$ktap_prefix$1
	END
	OSM_CACHE_DIR=/tmp/$1 opensm --config "/tmp/$1/conf" >/dev/null &
	echo $! >"/tmp/$1/pid"
}

has_gone() {
	! grep -qs . "/proc/$1/cmdline"
}

stop_manager() {
	local pid
	pid=$(<"/tmp/$1/pid")
	kill -KILL "$pid"
	await has_gone "$pid"
}

subnet_comes_up() {
	start_manager master "$FAR" 1 8
	await grep -qs 'SUBNET UP' "$LOG.${ktap_prefix}master"
	port_is 1 state ACTIVE
	port_is 2 state ACTIVE
	! grep 'ERR [0-9A-F]*:' "$LOG.${ktap_prefix}master"
}

ibnetdiscover_finds_both_ports() {
	shows "^\[1\]\(.*lid $(lid 1) .*4xQDR" far ibnetdiscover
	shows "^\[2\]\(.*lid $(lid 2) .*4xQDR" far ibnetdiscover
}

iblinkinfo_shows_the_links() {
	shows "4X +10.0 Gbps +Active/ +LinkUp\)==> +$(lid 2) +2\[" far iblinkinfo
}

smpquery_reads_each_attribute() {
	local lid
	lid=$(lid 1)
	shows "$(<"$DEVICE/node_desc")$" far smpquery nodedesc "$lid"
	shows "^PortGuid:\.*$(port_guid "$NEAR" 1)" far smpquery nodeinfo "$lid"
	shows "^Mkey:\.*$(printf 0x%016x "$key")" far smpquery -K portinfo "$lid"
	shows "^Lid:\.*$(lid 2)$" far smpquery portinfo "$lid" 2
	shows '^ +0: 0xffff 0x0000' far smpquery pkeys "$lid"
	shows "$(port_guid "$NEAR" 1)" far smpquery guidinfo "$lid"
	shows '^ports: in +0, out +0: \| 0\| 1\|' far smpquery sl2vl "$lid"
	# OpenSM's default low-priority table.
	shows '^WEIGHT: \|0x0 \|0x4 \|' far smpquery vlarb "$lid"
}

master_knows() {
	limited saquery -C "$FAR" -t 5000 "${@:2}" | grep -E "$1"
}

# The master learns of the second manager from a trap, and SMInfo must get past the agent.
sminfo_reaches_a_second_manager() {
	trap 'stop_manager standby' EXIT
	start_manager standby "$NEAR" 2 1
	await master_knows "EndPortLid\.+$(lid 2)$" -s
	await shows "sm lid $(lid 2) .*STANDBY" far sminfo "$(lid 2)"
}

ibportstate_turns_a_port_off_and_on() {
	local lid
	lid=$(lid 1)
	far ibportstate "$lid" 2 disable >/dev/null
	await port_is 2 phys_state Disabled
	# A new cable is tuned after 2 s, which must not turn the port on.
	weft-fault link node0.1 2 down
	weft-fault link node0.1 2 up
	sleep 4
	port_is 2 phys_state Disabled
	shows '^LinkState:\.*Down' far ibportstate "$lid" 2 query
	far ibportstate "$lid" 2 enable >/dev/null
	await port_is 2 state ACTIVE
}

# counter NAME OPTION...
counter() {
	far perfquery "${@:2}" "$(lid 1)" 1 | sed -n "s/^$1:\.*//p"
}

# Each query is itself traffic.
perfquery_counts_and_resets() {
	local before
	for _ in 1 2 3 4; do
		before=$(counter PortRcvPkts "$@")
	done
	(($(counter PortRcvPkts "$@") > before))
	counter PortRcvPkts "$@" --Reset_only
	(($(counter PortRcvPkts "$@") < before))
}

perfquery_extended() {
	perfquery_counts_and_resets --extended
}

# Its status is 1 when it finds an error.
errors_of_port_2() {
	far ibqueryerrors --ca --port-guid "$(port_guid "$NEAR" 2)" || (($? == 1))
}

ibqueryerrors_sees_a_lost_link() {
	far perfquery --Reset_only "$(lid 2)" 2
	shows ' 0 ports have errors' errors_of_port_2
	weft-fault link node0.1 2 down
	await port_is 2 state DOWN
	weft-fault link node0.1 2 up
	await port_is 2 state ACTIVE
	await shows 'LinkDownedCounter == 1\]' errors_of_port_2
}

manager_hears_of_a_new_description() {
	printf %s "${ktap_prefix}description" >"$DEVICE/node_desc"
	await master_knows "${ktap_prefix}description" NodeRecord "$(lid 1)"
}

stock_tools() {
	local name
	for name in subnet_comes_up ibnetdiscover_finds_both_ports iblinkinfo_shows_the_links \
		smpquery_reads_each_attribute ibportstate_turns_a_port_off_and_on \
		perfquery_counts_and_resets perfquery_extended ibqueryerrors_sees_a_lost_link \
		manager_hears_of_a_new_description sminfo_reaches_a_second_manager; do
		check $name $name
	done
}

manager_hears_of_a_wrong_key() {
	if smpquery -C "$FAR" -t 100 -y 1 nodeinfo "$(lid 1)"; then
		return 1
	fi
	await grep "num:256 .* from LID:$(lid 1) " "$LOG.${ktap_prefix}master"
}

sysfs_shows_contexts_and_counters() {
	local counter=$DEVICE/ports/1/counters/port_rcv_packets before
	grep -x '[1-9][0-9]*' "$DEVICE/nctxts"
	cmp "$DEVICE/nctxts" "$DEVICE/nfreectxts"
	grep -x QLE7342 "$DEVICE/board_id"
	before=$(<"$counter")
	far perfquery "$(lid 1)" 1 >/dev/null
	(($(<"$counter") > before))
}

# Its own traffic would be counted too.
modprobe --remove ib_ipoib

key=0 ktap_prefix=open.
stock_tools
ktap_prefix=
check sysfs_shows_contexts_and_counters sysfs_shows_contexts_and_counters
stop_manager master
include rules. python3 hfi_mad.py "$FAR" "$NEAR"

key=0x0123456789abcdef ktap_prefix=keyed.
stock_tools
check manager_hears_of_a_wrong_key manager_hears_of_a_wrong_key
cp "$LOG".* "$WEFT_OUTPUT"
finish
