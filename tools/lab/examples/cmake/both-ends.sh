#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# both-ends.sh PROGRAM: guest 1 sends to guest 0, once that has said that it is listening.
set -e -o pipefail

if ((WEFT_NODE == 0)); then
	"$1" receive rdma0 | {
		read -r
		weft-barrier
		cat
	}
else
	weft-barrier
	"$1" send rdma0
fi
