# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ionic_clock.py CASE PTP-DEVICE [ARGUMENT]...: the clock of "near", and its frames' timestamps."""

import ctypes
import fcntl
import os
import select
import socket
import struct
import sys
import time

from ionic_frames import SECONDS, checked, far, libc, near, ping, test_frame

SECOND = 10**9
ADJ_FREQUENCY, ADJ_SETOFFSET, ADJ_NANO = 0x2, 0x100, 0x2000
SIOCSHWTSTAMP, SIOCGHWTSTAMP, SO_TIMESTAMPING = 0x89B0, 0x89B1, 37
TX_HARDWARE, RX_HARDWARE, RAW_HARDWARE = 0x1, 0x4, 0x40
TX_ON, TX_ONE_STEP, FILTER_ALL, FILTER_PTP = 1, 2, 1, 12

clock = ~os.open(sys.argv[2], os.O_RDWR) << 3 | 3


def now():
    return time.clock_gettime_ns(clock)


def adjust(modes, frequency=0, seconds=0):
    timex = struct.pack("<I12xq48xq128x", modes, frequency, seconds)
    checked(libc.clock_adjtime(clock, ctypes.create_string_buffer(timex)))


def lead():
    """Return the least and the most that the clock can be ahead of the host's uptime."""
    readings = [(time.monotonic_ns(), now(), time.monotonic_ns()) for _ in range(20)]
    before, ours, after = min(readings, key=lambda reading: reading[2] - reading[0])
    return ours - after, ours - before


def runs_at(ppm):
    (least, most), start = lead(), time.monotonic_ns()
    time.sleep(4)
    (then_least, then_most), length = lead(), time.monotonic_ns() - start
    slowest, fastest = (then_least - most) * 1e6 / length, (then_most - least) * 1e6 / length
    print(f"{slowest:.0f} to {fastest:.0f} ppm")
    # The guest's own clock is only calibrated against the host's.
    assert slowest - 2000 < ppm < fastest + 2000


def steering():
    time.clock_settime_ns(clock, 5000 * SECOND)
    assert 5000 * SECOND <= now() < 5010 * SECOND
    adjust(ADJ_SETOFFSET | ADJ_NANO, seconds=-3000)
    assert 2000 * SECOND <= now() < 2010 * SECOND
    for ppm in 9000, -9000, 0:
        adjust(ADJ_FREQUENCY, frequency=ppm << 16)
        runs_at(ppm)


def print_lead():
    print(lead()[0] // 10**6)


def stamping(request, *settings):
    config = ctypes.create_string_buffer(struct.pack("iii", 0, *settings), 12)
    fcntl.ioctl(near, request, struct.pack("16sP16x", b"near", ctypes.addressof(config)))
    return struct.unpack("4xii", config.raw)


def read_stamped(flags=0):
    frame, extras, *_ = near.recvmsg(2048, 1024, flags)
    for level, kind, data in extras:
        if (level, kind) == (socket.SOL_SOCKET, SO_TIMESTAMPING):
            seconds, nanoseconds = struct.unpack("32xqq", data)
            return frame, seconds * SECOND + nanoseconds
    return frame, None


def frames_are_stamped():
    assert stamping(SIOCGHWTSTAMP, 0, 0) == (TX_ON, FILTER_ALL)
    near.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPING, TX_HARDWARE | RX_HARDWARE | RAW_HARDWARE)
    errors = select.poll()
    errors.register(near, select.POLLERR)
    # More than a lap of the queue for timestamps
    for size in range(60, 1500, 10):
        frame, before = test_frame(size), now()
        far.send(frame)
        received, stamp = read_stamped()
        assert received == frame
        assert before <= stamp <= now(), (before, stamp)

        before = now()
        near.send(frame)
        assert far.recv(2048) == frame
        assert errors.poll(SECONDS * 1000)
        sent, stamp = read_stamped(socket.MSG_ERRQUEUE)
        assert sent == frame
        assert before <= stamp <= now(), (before, stamp)


def stamps_on():
    try:
        stamping(SIOCSHWTSTAMP, TX_ONE_STEP, FILTER_PTP)
    except OSError as error:
        print(error)
    else:
        sys.exit("a mode that the firmware lacks was accepted")
    assert stamping(SIOCSHWTSTAMP, TX_ON, FILTER_PTP) == (TX_ON, FILTER_ALL)
    ping()


def stamps_off():
    assert stamping(SIOCSHWTSTAMP, 0, 0) == (0, 0)
    ping()
    near.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPING, RX_HARDWARE | RAW_HARDWARE)
    frame = test_frame(100)
    far.send(frame)
    assert read_stamped() == (frame, None)


globals()[sys.argv[1]](*sys.argv[3:])
