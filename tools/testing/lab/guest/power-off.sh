#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Node 1 powers off with its driver bound, which turns its IOMMU off while packets still arrive.
set -e

ping -q -c 1 rdma1
if [ "$WEFT_NODE" = 0 ]; then
	stdbuf -oL ping -i 0.001 -w 30 rdma1 >/tmp/replies &
	until grep -qs 'bytes from' /tmp/replies; do
		sleep 0.1
	done
fi
weft-barrier
if [ "$WEFT_NODE" = 1 ]; then
	echo o >/proc/sysrq-trigger
fi
sleep 30
