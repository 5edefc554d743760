# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# For guest scripts: the checks of the debug kernel that report only when they are asked.

readonly KMEMLEAK=/sys/kernel/debug/kmemleak

# An object is reported once it is 5 s old, and has been the same in two scans. What a fork
# allocates is left out: no driver here takes a reference to a task.
nothing_leaked() {
	echo scan >"$KMEMLEAK"
	sleep 5
	echo scan >"$KMEMLEAK"
	awk -v RS='unreferenced ' '/./ && !/ copy_process[+]/ { print; found = 1 } END { exit found }' \
		"$KMEMLEAK"
}

# Both turn themselves off when they run out of room, and then find nothing.
the_checks_stayed_on() {
	grep -x ' debug_locks: *1' /proc/lockdep_stats
	grep -x N /sys/kernel/debug/dma-api/disabled
}
