#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Load the kernel verbs test module and print the KTAP that it logs.

set -u -o pipefail

readonly MODULE=weft_kverbs_test SKIP=4
file=$(dirname "$(readlink -f "$0")")/$MODULE.ko
parameters=()
case_timeout=120

usage() {
	cat <<-END
	Usage: ${0##*/} [OPTION]...
	Test a driver's kernel verbs from a module.

	  -d, --device NAME      the RDMA device (default: the first)
	  -p, --port NUMBER      its port (default: the first active one)
	  -f, --far-port NUMBER  the port of a connection's responder (InfiniBand only)
	  -g, --gid-index INDEX  the source GID (default on RoCE: v2, IPv4)
	  -a, --address IP       the source GID, by its address
	  -c, --case PREFIX      run only the cases whose names begin with this
	  -s, --seed NUMBER      for all random data and choices (default: 1)
	  -t, --timeout SECONDS  for each case (default: $case_timeout)
	      --observer PROGRAM for the case count_accesses, which runs it between its steps
	  -h, --help             show this text
	END
}

skip_all() {
	printf 'KTAP version 1\n1..0 # SKIP %s\n' "$1"
	exit "$SKIP"
}

# What the module has logged since the mark of this run, less the loader's remarks.
report() {
	dmesg --notime | sed -n "/taint/d; /^$mark\$/,\$ s/^$MODULE: //p"
}

# A case that hangs in the driver cannot be killed, so watch for progress instead.
await_insmod() {
	local before after

	until timeout "$case_timeout" tail --pid="$1" --sleep-interval=0.1 --follow /dev/null; do
		after=$(report)
		[[ $after != "${before-}" ]] || return 1
		before=$after
	done
}

while (($#)); do
	case $1 in
	-d | --device) parameters+=("device=${2?$1 needs a value}") ;;
	-p | --port) parameters+=("port=${2?$1 needs a value}") ;;
	-f | --far-port) parameters+=("far_port=${2?$1 needs a value}") ;;
	-g | --gid-index) parameters+=("gid_index=${2?$1 needs a value}") ;;
	-a | --address) parameters+=("address=${2?$1 needs a value}") ;;
	-c | --case) parameters+=("only=${2?$1 needs a value}") ;;
	-s | --seed) parameters+=("seed=${2?$1 needs a value}") ;;
	-t | --timeout) case_timeout=${2?$1 needs a value} ;;
	--observer) parameters+=("observer=${2?$1 needs a value}") ;;
	--disruptive) shift && continue ;;
	-h | --help) usage && exit ;;
	*) echo "${0##*/}: unknown option $1; --help lists the options" >&2 && exit 2 ;;
	esac
	shift 2
done

compgen -G '/sys/class/infiniband/*' >/dev/null || skip_all "no RDMA device"
[[ -f $file ]] || skip_all "the test module was not built"
((EUID == 0)) || skip_all "only root can load the test module"

mark="$MODULE run $$ $RANDOM"
echo "$mark" >/dev/kmsg || exit

# Its output is closed so that a stuck insmod does not keep the caller's pipe open.
errors=$(mktemp) || exit
trap 'rm -f "$errors"' EXIT
insmod "$file" "${parameters[@]}" >"$errors" 2>&1 &

if ! await_insmod $!; then
	report
	echo "# the next case made no progress for $case_timeout s"
	exit 1
fi

results=$(report)
echo "$results"
if ! wait $!; then
	sed 's/^/# /' "$errors"
	exit 1
fi
rmmod "$MODULE" || exit

case $results in
*"# Totals: pass:0 fail:0 "*) exit "$SKIP" ;;
*"# Totals: "*" fail:0 "*) exit 0 ;;
*) exit 1 ;;
esac
