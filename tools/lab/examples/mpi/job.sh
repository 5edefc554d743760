#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Guest 0 starts a rank on every guest. The others stay up until it has finished.
[ "$WEFT_NODE" != 0 ] || mpirun -n "$WEFT_NODES" ./ring
