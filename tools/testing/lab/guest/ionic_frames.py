# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ionic_frames.py CASE [ARGUMENT]...: what becomes of single frames from "far" at "near".

ionic_net.sh has set both interfaces up, and put "far" in the namespace "peer".
"""

import contextlib
import ctypes
import os
import random
import select
import socket
import struct
import subprocess
import sys
from pathlib import Path

SOL_PACKET, PACKET_FANOUT, FANOUT_BY_QUEUE = 263, 18, 5
ETH_P_IP, ETH_P_IPV6, ETH_P_TEST = 0x0800, 0x86DD, 0x88B5
BROADCAST, STRANGER = b"\xff" * 6, bytes([2, 0, 0, 0, 0, 0x77])
OURS, PEER = socket.inet_aton("10.0.0.1"), socket.inet_aton("10.0.0.2")
SECONDS = 60

SYS_BPF, PROG_LOAD, LINK_CREATE = 321, 5, 28
PROG_TYPE_XDP, ATTACH_XDP, HAS_FRAGS, DRIVER_MODE = 6, 37, 32, 4
XDP_DROP, XDP_PASS, XDP_TX = 1, 2, 3
REDIRECT, ADJUST_HEAD = 23, 44

libc = ctypes.CDLL(None, use_errno=True)
chance = random.Random(1)


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def packet_socket(interface, protocol):
    opened = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    opened.bind((interface, protocol))
    opened.settimeout(SECONDS)
    return opened


def far_socket():
    with Path("/proc/self/ns/net").open() as home, Path("/run/netns/peer").open() as peer:
        checked(libc.setns(peer.fileno(), 0))
        opened = packet_socket("far", ETH_P_TEST)
        checked(libc.setns(home.fileno(), 0))
    return opened


far = far_socket()
near = packet_socket("near", ETH_P_TEST)


def send(protocol, payload):
    far.send(near.getsockname()[4] + far.getsockname()[4] + struct.pack(">H", protocol) + payload)


def checksum(data):
    total = sum(struct.unpack(f">{(len(data) + 1) // 2}H", data + bytes(len(data) % 2)))
    return struct.pack(">H", 0xFFFF - total % 0xFFFF)


def send_ip(source, dest, protocol, payload):
    if len(source) == 16:
        header = struct.pack(">IHBB", 6 << 28, len(payload), protocol, 64)
        send(ETH_P_IPV6, header + source + dest + payload)
    else:
        start = struct.pack(">BBHIBB", 0x45, 0, 20 + len(payload), 0, 64, protocol)
        send(ETH_P_IP, start + checksum(start + source + dest) + source + dest + payload)


def toeplitz(key, data):
    key, bits, result = int.from_bytes(key, "big"), 8 * len(data), 0
    for place in range(bits):
        if int.from_bytes(data, "big") >> (bits - 1 - place) & 1:
            result ^= key >> (320 - 32 - place) & 0xFFFFFFFF
    return result


def steering(key, *table):
    """Each flow must come in on the queue that the key and the table's entries give."""
    key, seen = bytes.fromhex(key.replace(":", "")), set()
    for version, size in (ETH_P_IP, 4), (ETH_P_IPV6, 16):
        queues = [packet_socket("near", version) for _ in range(2)]
        for queue in queues:
            queue.setsockopt(SOL_PACKET, PACKET_FANOUT, FANOUT_BY_QUEUE << 16 | size)
        for protocol in [socket.IPPROTO_TCP, socket.IPPROTO_UDP, socket.IPPROTO_GRE] * 8:
            source, dest, ports, token = (chance.randbytes(n) for n in (size, size, 4, 16))
            send_ip(source, dest, protocol, ports + bytes(8) + b"\x50" + bytes(7) + token)
            while True:
                queue, *_ = select.select(queues, [], [], SECONDS)[0]
                if token in queue.recv(2048):
                    break
            # The kernel counts receive queues from 1 when it picks the socket.
            number = 1 - queues.index(queue)
            hashed = source + dest + (b"" if protocol == socket.IPPROTO_GRE else ports)
            assert number == int(table[toeplitz(key, hashed) % len(table)])
            seen.add(number)
    assert seen == set(map(int, table))


def checksums():
    """Of two datagrams, only the one with the right checksum may reach the program."""
    listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    listener.bind(("", 7001))
    listener.settimeout(SECONDS)
    for size in 1, 2, 17, 18, 19, 333, 1471, 1472:
        data = chance.randbytes(size)
        header = struct.pack(">HHH", 7001, 7001, 8 + size)
        pseudo = PEER + OURS + struct.pack(">HH", socket.IPPROTO_UDP, 8 + size)
        header += checksum(pseudo + header + data)
        send_ip(PEER, OURS, socket.IPPROTO_UDP, header + data[:-1] + bytes([data[-1] ^ 1]))
        send_ip(PEER, OURS, socket.IPPROTO_UDP, header + data)
        assert listener.recv(2048) == data


def instruction(code, dest=0, source=0, offset=0, value=0):
    return struct.pack("<BBhi", code, source << 4 | dest, offset, value)


def assign(register, value):
    return instruction(0xB7, register, value=value)


def call(helper):
    return instruction(0x85, value=helper)


def bpf(command, attributes):
    return checked(libc.syscall(SYS_BPF, command, attributes, len(attributes)))


@contextlib.contextmanager
def xdp(*action, flags=HAS_FRAGS):
    """Run these instructions for our own kind of frame, and pass every other."""
    program = [
        assign(0, XDP_PASS),
        instruction(0x61, 2, 1, 0),  # r2 = data
        instruction(0x61, 3, 1, 4),  # r3 = data_end
        instruction(0x07, 2, value=14),  # r2 += 14
        instruction(0x2D, 2, 3, len(action) + 2),  # exit if r2 > r3
        instruction(0x69, 2, 2, -2),  # r2 = the Ethernet type
        instruction(0x55, 2, 0, len(action), socket.htons(ETH_P_TEST)),  # exit if another
        *action,
        instruction(0x95),
    ]
    code, licence = map(ctypes.create_string_buffer, (b"".join(program), b"GPL"))
    places = map(ctypes.addressof, (code, licence))
    load = struct.pack("<IIQQ20xI20xI", PROG_TYPE_XDP, len(program), *places, flags, ATTACH_XDP)
    with os.fdopen(bpf(PROG_LOAD, load), "rb") as loaded:
        link = (loaded.fileno(), socket.if_nametoindex("near"), ATTACH_XDP, DRIVER_MODE)
        with os.fdopen(bpf(LINK_CREATE, struct.pack("<IIII", *link)), "rb"):
            ping()
            yield
    ping()


def ping():
    """A driver may start its new queues in the background."""
    subprocess.run(["ping", "-nqc1", f"-w{SECONDS}", "10.0.0.2"], check=True, capture_output=True)


def test_frame(size):
    """The bridge floods it, so it reaches the peer again if "near" sends it on as it is."""
    return BROADCAST + STRANGER + struct.pack(">H", ETH_P_TEST) + chance.randbytes(size - 14)


def expect_frames(at, sizes):
    for size in sizes:
        frame = test_frame(size)
        far.send(frame)
        assert at.recv(16384) == frame, size


def xdp_actions(*sizes):
    sizes = list(map(int, sizes))
    with xdp(assign(0, XDP_DROP)):
        for size in sizes:
            far.send(test_frame(size))
        # Those frames are on the first queue, as this one is.
        marker = packet_socket("near", ETH_P_TEST + 1)
        send(ETH_P_TEST + 1, bytes(46))
        marker.recv(2048)
    with xdp(assign(0, XDP_PASS)):
        expect_frames(near, sizes)
    with xdp(assign(0, XDP_TX)):
        expect_frames(far, sizes)
    with xdp(assign(1, socket.if_nametoindex("near")), assign(2, 0), call(REDIRECT)):
        expect_frames(far, sizes)
    expect_frames(near, sizes)


def xdp_moves_the_start():
    """The program takes an outer Ethernet header off."""
    for at, verdict in (near, XDP_PASS), (far, XDP_TX):
        with xdp(assign(2, 14), call(ADJUST_HEAD), assign(0, verdict), flags=0):
            inner = test_frame(1000)
            far.send(inner[:14] + inner)
            assert at.recv(2048) == inner


def xdp_needs_frags():
    with contextlib.suppress(OSError), xdp(assign(0, XDP_PASS), flags=0):
        sys.exit("a program for one buffer was accepted")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
