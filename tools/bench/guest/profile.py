# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""profile.py MODULE FILE TEXT: print the instructions that MODULE's own code runs during a write.

The guest has one processor, whose clock counts instructions. So each tick of a timer that finds
the processor in the module stands for as many instructions as there are between two ticks.
"""

import ctypes
import fcntl
import mmap
import os
import struct
import sys
import time
from pathlib import Path

SYS_PERF_EVENT_OPEN, ENABLE, DISABLE = 298, 0x2400, 0x2401
SOFTWARE, CPU_CLOCK, SAMPLE_IP, DISABLED = 1, 0, 1, 1
RECORD_SAMPLE, RECORD_SIZE, DATA_HEAD = 9, 16, 1024
# A prime, so that the ticks do not keep step with the packets
PERIOD = 20011
RING_BYTES = 16 << 20


def open_timer() -> int:
    attr = struct.pack("<IIQQQQQ80x", SOFTWARE, 128, CPU_CLOCK, PERIOD, SAMPLE_IP, 0, DISABLED)
    libc = ctypes.CDLL(None, use_errno=True)
    timer: int = libc.syscall(SYS_PERF_EVENT_OPEN, attr, -1, 0, -1, 0)
    if timer < 0:
        raise OSError(ctypes.get_errno(), "perf_event_open")
    return timer


def code_of(module: str) -> range:
    """Its last function is left out, since nothing tells where that ends."""
    lines = os.popen(f"grep -E ' [tT] .*\\[{module}]' /proc/kallsyms")
    starts = [int(line.split()[0], 16) for line in lines]
    return range(min(starts), max(starts))


def time_of_a_loop() -> int:
    start = time.monotonic_ns()
    sum(range(300000))
    return time.monotonic_ns() - start


def main() -> None:
    module, path, text = sys.argv[1:]
    code, timer = code_of(module), open_timer()
    ring = mmap.mmap(timer, mmap.PAGESIZE + RING_BYTES)

    # The timer's own handler takes a part of each period.
    undisturbed = time_of_a_loop()
    fcntl.ioctl(timer, ENABLE)
    left = undisturbed / time_of_a_loop()
    Path(path).write_text(text)
    fcntl.ioctl(timer, DISABLE)

    (size,) = struct.unpack_from("<Q", ring, DATA_HEAD)
    assert size < RING_BYTES - RECORD_SIZE, "the samples did not fit"
    ticks = 0
    for kind, _, address in struct.iter_unpack("<IIQ", ring[mmap.PAGESIZE : mmap.PAGESIZE + size]):
        assert kind == RECORD_SAMPLE, "the kernel throttled the timer"
        ticks += address in code
    print(round(ticks * PERIOD * left))


main()
