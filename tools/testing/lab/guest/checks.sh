# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# For guest scripts: the checks of the debug kernel that report only when they are asked.

readonly KMEMLEAK=/sys/kernel/debug/kmemleak

# An object is reported once it is 5 s old, and has been the same in two scans.
no_memory_leaked() {
	echo scan >"$KMEMLEAK"
	sleep 5
	echo scan >"$KMEMLEAK"
	! grep . "$KMEMLEAK"
}

# The page of an address space's top table points back to it, so kmemleak cannot see one that a
# driver never drops.
if [[ -e $KMEMLEAK ]]; then
	OWNERLESS_AT_START=$(python3 ownerless_mms.py)
fi

no_address_space_leaked() {
	local ownerless
	ownerless=$(python3 ownerless_mms.py "$OWNERLESS_AT_START")
	echo "$ownerless address spaces belong to no process, and $OWNERLESS_AT_START did at the start"
	((ownerless <= OWNERLESS_AT_START))
}

nothing_leaked() {
	no_memory_leaked && no_address_space_leaked
}

# Both turn themselves off when they run out of room, and then find nothing.
the_checks_stayed_on() {
	grep -x ' debug_locks: *1' /proc/lockdep_stats
	grep -x N /sys/kernel/debug/dma-api/disabled
}
