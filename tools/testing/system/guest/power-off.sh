#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Node 1 powers off with its driver bound, which turns its IOMMU off while packets still arrive.
set -e

ping -q -c 1 rdma1
if [ "$WEFT_NODE" = 0 ]; then
	ping -q -i 0.001 -w 30 rdma1 &
fi
weft-barrier
if [ "$WEFT_NODE" = 1 ]; then
	echo o >/proc/sysrq-trigger
fi
sleep 30
