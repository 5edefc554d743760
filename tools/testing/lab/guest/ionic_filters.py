# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""ionic_filters.py CASE INTERFACE PEER: which of PEER's frames get through INTERFACE's filters.

A packet socket sees whatever the device delivers, even what the stack would then drop.
"""

import os
import socket
import struct
import sys
import time

SOL_PACKET, ADD_MEMBERSHIP, DROP_MEMBERSHIP = 263, 1, 2
MULTICAST, PROMISCUOUS, ALL_MULTICAST, UNICAST = range(4)
ETH_P_ALL = 3
EXPERIMENTAL = b"\x88\xb5"
BROADCAST = b"\xff" * 6
SECONDS = 60
# More than the model has of either kind of filter.
MANY = 40

case, interface, peer = sys.argv[1:]
listener = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
listener.bind((interface, ETH_P_ALL))
listener.settimeout(SECONDS)
sender = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
sender.bind((peer, 0))
own = listener.getsockname()[4]


def unicast(number):
    return bytes([2, 0, 0, 0, 0, number])


def multicast(number):
    return bytes([3, 0, 0, 0, 0, number])


def subscribe(kind, address=b"", action=ADD_MEMBERSHIP):
    request = struct.pack("iHH8s", socket.if_nametoindex(interface), kind, len(address), address)
    listener.setsockopt(SOL_PACKET, action, request)


def unsubscribe(kind, address=b""):
    subscribe(kind, address, DROP_MEMBERSHIP)


def arrives(target):
    """A target is an address or a VLAN. These frames share a queue, so a broadcast comes last."""
    token = os.urandom(16)
    source = sender.getsockname()[4]
    if isinstance(target, int):
        header = own + source + struct.pack(">HH", 0x8100, target)
    else:
        header = target + source
    sender.send(header + EXPERIMENTAL + token + b"probe")
    sender.send(BROADCAST + source + EXPERIMENTAL + token + b"end")
    seen = False
    while token + b"end" not in (frame := listener.recv(2048)):
        seen |= token + b"probe" in frame
    return seen


def expect(admitted, refused=()):
    """Drivers change filters in the background."""
    deadline = time.monotonic() + SECONDS
    while True:
        missing = [target for target in admitted if not arrives(target)]
        strays = [target for target in refused if arrives(target)]
        if not missing and not strays:
            return
        if time.monotonic() > deadline:
            sys.exit(f"not admitted: {missing}; not refused: {strays}")


def ip(lines):
    with os.popen("ip -batch -", "w") as batch:
        batch.write("\n".join(lines) + "\n")


def filters_keep_strays_out():
    strays = [unicast(1), multicast(1), 7]
    expect([own, BROADCAST], strays)
    for kind, address, admitted in (
        (UNICAST, unicast(1), [unicast(1)]),
        (MULTICAST, multicast(1), [multicast(1)]),
        (ALL_MULTICAST, b"", [multicast(1)]),
        (PROMISCUOUS, b"", strays),
    ):
        subscribe(kind, address)
        expect(admitted, [stray for stray in strays if stray not in admitted])
        unsubscribe(kind, address)
        expect([own], strays)


def overflow(kind, address, refused):
    addresses = [address(number) for number in range(MANY)]
    for each in addresses:
        subscribe(kind, each)
    expect([own, *addresses, address(MANY)], refused)
    for each in addresses[1:-1]:
        unsubscribe(kind, each)
    expect([own, addresses[0], addresses[-1]], [addresses[1], address(MANY), *refused])


def unicast_filters_overflow():
    overflow(UNICAST, unicast, [])


def multicast_filters_overflow_alone():
    overflow(MULTICAST, multicast, [unicast(1)])


def vlan_filters_overflow():
    vlans = range(100, 120)
    ip(f"link add link {interface} name v{vlan} type vlan id {vlan}" for vlan in vlans)
    expect([*vlans, 7])
    ip([*(f"link set v{vlan} group 9" for vlan in vlans[1:-1]), "link delete group 9"])
    expect([vlans[0], vlans[-1]], [vlans[1], 7, unicast(1)])
    ip(f"link delete v{vlan}" for vlan in (vlans[0], vlans[-1]))


globals()[case]()
