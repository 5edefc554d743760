#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# smi.sh [device=NAME] [port=NUMBER] [peer=NAME] [only=PREFIX]
#
# Load weft_smi's test module and print the KTAP that it logs.

set -u -o pipefail

readonly MODULE=weft_smi_test
mark="$MODULE run $$ $RANDOM"

modprobe weft_smi && echo "$mark" >/dev/kmsg || exit
insmod "$(dirname "$(readlink -f "$0")")/$MODULE.ko" "$@" && rmmod $MODULE
status=$?

results=$(dmesg --notime | sed -n "/taint/d; /^$mark\$/,\$ s/^$MODULE: //p")
echo "$results"
((status == 0)) && [[ $results == *"# Totals: "*" fail:0 "* ]]
