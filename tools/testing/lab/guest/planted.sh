#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Usage: planted.sh CASE...
#
# Has planted.ko make a driver's mistakes, to show that the checks see them.
#
# The functions are called by name, which shellcheck takes for never.
# shellcheck disable=SC2317

# shellcheck source=ktap.sh
. ./ktap.sh
# shellcheck source=checks.sh
. ./checks.sh

# By a forked process that then ends.
plant() (
	echo "$1" >/sys/module/planted/parameters/fault
)

warn_at_removal() {
	plant warn_at_removal
}

map_twice() {
	plant map_twice
}

kept_address_space_is_found() {
	plant keep_address_space
	! no_address_space_leaked
}

# A stale pointer can hide one task from kmemleak, but hardly all of these.
kept_task_is_found() {
	for _ in {1..10}; do
		plant keep_task
	done
	if no_memory_leaked >/tmp/leaks; then
		return 1
	fi
	grep -m1 ' copy_process+' /tmp/leaks
}

insmod planted/planted.ko || exit
for name; do
	check "$name" "$name"
done
finish
