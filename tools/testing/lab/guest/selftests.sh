#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# selftests.sh [ARG]...
#
# Runs the selftests on the last guest. Any other is there to keep the subnet manager running.

status=0
if ((WEFT_NODE == WEFT_NODES - 1)); then
	/opt/weft/selftests/run_kselftest.sh "$@" || status=$?
fi
weft-barrier
exit $status
