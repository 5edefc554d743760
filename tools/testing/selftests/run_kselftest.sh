#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Run the installed selftests and print their results as nested KTAP.

set -u -o pipefail
shopt -s nullglob

readonly SKIP=4
root=$(dirname "$(readlink -f "$0")")

usage() {
	cat <<-END
	Usage: ${0##*/} [OPTION]... [TEST]...
	Run the selftests on every RDMA device.  TEST is a program (rdma/cq) or a
	collection (rdma); the default is all of them.

	  -d, --device NAME      only this device; may be repeated
	  -p, --port NUMBER      its port (default: the first active one)
	  -f, --far-port NUMBER  the responders' port, for traffic to cross the link
	  -g, --gid-index INDEX  the source GID (default on RoCE: v2, IPv4)
	  -a, --address IP       the source GID, by its address
	  -s, --seed NUMBER      for all random data and choices (default: 1)
	  -t, --timeout SECONDS  for each case of a program (default: 120)
	      --disruptive       also run cases that take the device from its users
	  -l, --list             list the programs
	  -h, --help             show this text

	The exit status is 0 if no case failed, 1 if one did, and 4 if all were skipped.
	END
}

refuse() {
	echo "${0##*/}: $1" >&2
	exit 2
}

select_tests() {
	local wanted name before

	for wanted; do
		before=${#tests[@]}
		for name in "${known[@]}"; do
			[[ $name == "$wanted" || $name == "${wanted%/}"/* ]] && tests+=("$name")
		done
		((${#tests[@]} > before)) || refuse "no test is called '$wanted'; --list shows them"
	done
}

# run_test NUMBER TEST DEVICE: the cases indented, then one result for them all.
run_test() {
	local label="$1 $2 on $3" start=$SECONDS status

	"$root/$2" --device "$3" "${options[@]}" 2>&1 </dev/null | sed -u 's/^/  /' | tee -a "$log"
	status=$?
	echo "# $2 took $((SECONDS - start)) s"

	case $status in
	0) echo "ok $label" ;;
	"$SKIP") echo "ok $label # SKIP every case was skipped" ;;
	*) echo "not ok $label # exit status $status" ;;
	esac
	return "$status"
}

print_totals() {
	awk '/^  not ok / { fail++ }
	     /^  ok / { if (/ # SKIP /) skip++; else pass++ }
	     END { printf "# Totals: pass:%d fail:%d skip:%d\n", pass, fail, skip }' "$log"
}

run_all() {
	local number=0 verdict=$SKIP device name

	echo "1..$((${#devices[@]} * ${#tests[@]}))"
	for device in "${devices[@]}"; do
		for name in "${tests[@]}"; do
			run_test $((++number)) "$name" "$device"
			case $? in
			0) ((verdict == SKIP)) && verdict=0 ;;
			"$SKIP") ;;
			*) verdict=1 ;;
			esac
		done
	done
	print_totals
	return "$verdict"
}

[[ -r $root/kselftest-list.txt ]] || refuse "run the copy that 'make install' makes"
mapfile -t known <"$root/kselftest-list.txt"
devices=() options=() tests=()

while (($#)); do
	case $1 in
	-d | --device | -p | --port | -f | --far-port | -g | --gid-index | -a | --address | \
		-s | --seed | -t | --timeout)
		(($# > 1)) || refuse "$1 needs a value"
		if [[ $1 == -d || $1 == --device ]]; then
			devices+=("$2")
		else
			options+=("$1" "$2")
		fi
		shift
		;;
	--disruptive) options+=("$1") ;;
	-l | --list) printf '%s\n' "${known[@]}" && exit ;;
	-h | --help) usage && exit ;;
	-*) refuse "unknown option $1; --help lists the options" ;;
	*) select_tests "$1" ;;
	esac
	shift
done

((${#tests[@]})) || tests=("${known[@]}")
if ((!${#devices[@]})); then
	devices=(/sys/class/infiniband/*)
	devices=("${devices[@]##*/}")
fi

echo "KTAP version 1"
if ((!${#devices[@]})); then
	echo "1..0 # SKIP no RDMA device"
	exit "$SKIP"
fi

log=$(mktemp) || exit
trap 'rm -f "$log"' EXIT
run_all
