# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ownerless_mms.py [EXPECTED]: print how many address spaces (mm_struct) no process has.

One that is on its way out counts for a moment, so this prints the least of several looks.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

CACHE = Path("/sys/kernel/slab/mm_struct")
CPUS = os.sched_getaffinity(0)


def processes():
    found = set()
    for statm in Path("/proc").glob("[0-9]*/statm"):
        with suppress(OSError):
            if int(statm.read_text().split()[0]):
                found.add(statm)
    return found


def look():
    """Return None if a process came or went meanwhile."""
    before = processes()
    # An idle processor holds on to the last address space that it ran.
    for cpu in CPUS:
        os.sched_setaffinity(0, [cpu])
    # KASAN keeps freed objects until their cache is shrunk.
    (CACHE / "shrink").write_text("1")
    count = int((CACHE / "objects").read_text().split()[0])
    return count - len(before) if processes() == before else None


def main(expected):
    counts = []
    while len(counts) < (3 if expected is None else 20) and expected not in counts:
        counts += [count for count in [look()] if count is not None]
        time.sleep(0.25)
    print(min(counts))


main(int(sys.argv[1]) if sys.argv[1:] else None)
