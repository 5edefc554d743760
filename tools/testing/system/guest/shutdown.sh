#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Powers off with the drivers bound, and a program that has a device open.
ibv_asyncwatch &
weft-fault mark shutdown
busybox poweroff -f
