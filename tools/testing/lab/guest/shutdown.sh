#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Powers off with the drivers bound, and a program that has a device open.
stdbuf -oL ibv_asyncwatch >/tmp/events &
until grep -qs 'async event FD' /tmp/events; do
	sleep 0.1
done
weft-fault mark shutdown
busybox poweroff -f
