#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# provider_selftests.sh PROGRAM[:OPTION]...
#
# Runs each selftest as one case, which passes if none of its own fails or is skipped. So that
# traffic crosses the link, the responders are on the second port if there is one.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh

options=(--device "$WEFT_DEVICE" --port 1)
[[ ! -d /sys/class/infiniband/$WEFT_DEVICE/ports/2 ]] || options+=(--far-port 2)

passes() {
	"/opt/weft/selftests/$1" "${options[@]}" ${2:+"--$2"} | tee /tmp/results
	grep -q '^ok ' /tmp/results
	[[ $(</tmp/results) != *'# SKIP'* ]]
}

for name; do
	IFS=: read -r program option <<<"$name"
	check "$name" passes "$program" "$option"
done
finish
