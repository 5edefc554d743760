# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# For guest scripts: KTAP output, and running a server on one guest against a client on another.

CASE_SECONDS=${CASE_SECONDS:-90}
ktap_count=0
ktap_status=0
# Goes before the name of each case.
ktap_prefix=

echo "KTAP version 1"

# check NAME COMMAND...
#
# Reports whether COMMAND succeeds, with its output as diagnostics. A function is run under
# `set -e`. Status 4 is a skip, whose reason is the last line printed.
check() {
	local name=$1 log=/tmp/ktap.log start=$SECONDS status line last=
	shift
	(
		set -e -o pipefail
		"$@"
	) &>$log
	status=$?
	while IFS= read -r line || [[ $line ]]; do
		echo "# $line"
		last=$line
	done <$log
	# A process that the case left behind must not write into the next one's log.
	rm $log
	echo "# status $status after $((SECONDS - start)) s"
	case $status in
	0) report ok "$name" ;;
	4) report ok "$name # SKIP $last" ;;
	*) report "not ok" "$name" ;;
	esac
}

# report VERDICT NAME
report() {
	ktap_count=$((ktap_count + 1))
	echo "$1 $ktap_count $ktap_prefix$2"
	[[ $1 == ok ]] || ktap_status=1
}

# include PREFIX COMMAND...: runs a program that prints KTAP, and reports its cases as ours.
include() {
	local prefix=$1 line
	shift
	while IFS= read -r line; do
		if [[ $line =~ ^(ok|not ok)\ [0-9]+\ (.*) ]]; then
			report "${BASH_REMATCH[1]}" "$prefix${BASH_REMATCH[2]}"
		else
			echo "# ${line#\# }"
		fi
	done < <("$@" 2>&1)
	wait $! || ktap_status=1
}

# Prints the plan and ends the script.
finish() {
	echo "1..$ktap_count"
	exit $ktap_status
}

# limited COMMAND...: a tool that hangs costs one case, not the rest of the boot.
limited() {
	timeout --kill-after=5 "$CASE_SECONDS" "$@"
}

# await COMMAND...: retries until COMMAND succeeds.
await() {
	local deadline=$((SECONDS + CASE_SECONDS))
	until "$@"; do
		if ((SECONDS >= deadline)); then
			echo "gave up waiting for: $*"
			return 1
		fi
		sleep 0.1
	done
}

# logged TEXT: by the kernel.
logged() {
	[[ $(dmesg) == *"$1"* ]]
}

# tcp_listening PORT
tcp_listening() {
	grep -qsi ":$(printf %04x "$1") 0*:0000 0A" /proc/net/tcp /proc/net/tcp6
}

cm_listening() {
	[[ $(rdma resource show cm_id) == *"state LISTEN"* ]]
}

# serve CONDITION COMMAND...
#
# Runs a server, and meets the other guest at the barrier once CONDITION holds. It meets it
# whatever happens, so that the guests stay in step after a failure.
serve() {
	local condition=$1 server
	shift
	limited "$@" <&0 &
	server=$!
	# shellcheck disable=SC2086
	await _ready_or_gone $server $condition || true
	weft-barrier
	wait $server
}

_ready_or_gone() {
	"${@:2}" || ! kill -0 "$1" 2>/dev/null
}

# call COMMAND...: runs the client of the other guest's `serve`.
call() {
	weft-barrier
	limited "$@"
}
