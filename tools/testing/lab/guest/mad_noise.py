#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""mad_noise.py DEVICE SECONDS: send spoilt requests from port 1 to the agents of port 2."""

import random
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from umad import GET, LID_ROUTED, PERFORMANCE, REPRESS, SET, Mad, Port

NODE_INFO, PORT_INFO, PKEYS = 0x11, 0x15, 0x16
ATTRIBUTES = {
    LID_ROUTED: (0x02, 0x10, NODE_INFO, 0x12, 0x14, PORT_INFO, PKEYS, 0x17, 0x18, 0x20, 0x31),
    PERFORMANCE: (0x01, 0x10, 0x11, 0x12, 0x1D),
}
# The bytes of these settings that would cut the ports off: the key, LID, states and first P_Key.
VITAL = {PORT_INFO: (*range(8), 16, 17, 32, 33, 34), PKEYS: (0, 1)}
BATCH = 16

device, seconds = sys.argv[1:]
lid = int(Path("/sys/class/infiniband", device, "ports/2/lid").read_text(), 16)
port = Port(device)
draw = random.Random(0)


def honest_requests():
    for kind, attributes in ATTRIBUTES.items():
        for attribute in attributes:
            select = b"\0\2" if kind == PERFORMANCE else b""
            request = Mad(GET, attribute, 0, select, kind=kind)
            # Nobody need answer for the subnet manager.
            tid = port.send(lid, request, timeout=2)
            port.listen(2, lambda tid=tid: tid in port.replies)
            data = bytearray(port.replies.pop(tid, request).data.ljust(64, b"\0"))
            if (kind, attribute) == (LID_ROUTED, PORT_INFO):
                data[32:34] = 0, 0
            yield replace(request, data=bytes(data))


def odd(bits):
    bit = 1 << draw.randrange(bits)
    return draw.choice((0, 1, 2, 3, bit, bit - 1, (1 << bits) - 1, draw.getrandbits(bits)))


def spoilt(request):
    data = bytearray(request.data)
    for _ in range(draw.choice((0, 1, 1, 2, 4, 64))):
        data[draw.randrange(len(data))] = odd(8)
    for at in VITAL.get(request.attribute, ()):
        data[at] = request.data[at]
    changes = {"method": draw.choice((GET, SET, SET, SET, REPRESS)), "data": bytes(data)}
    for field, bits in {"modifier": 32, "key": 64, "version": 8, "status": 16, "method": 7}.items():
        if draw.random() < (0.3 if field == "modifier" else 0.05):
            changes[field] = odd(bits)
    # Port 1 would otherwise be given the LID of port 2.
    if request.attribute == PORT_INFO and changes.get("modifier", 0) & 0xFF == 1:
        del changes["modifier"]
    if draw.random() < 0.05 and (attribute := odd(16)) not in VITAL:
        changes["attribute"] = attribute
    return replace(request, **changes)


def main():
    requests = list(honest_requests())
    identity = port.ask(lid, Mad(GET, NODE_INFO)).data
    end = time.monotonic() + int(seconds)
    sent, answers = 0, Counter()
    while time.monotonic() < end or len(answers) < 2:
        for _ in range(BATCH):
            port.send(lid, spoilt(draw.choice(requests)), timeout=1)
        sent += BATCH
        assert port.ask(lid, Mad(GET, NODE_INFO)).data == identity
        answers.update("refused" if reply.status else "accepted" for reply in port.replies.values())
        port.replies.clear()
        assert len(answers) == 2 or sent < 100 * BATCH, answers
    print(f"{sent} requests: {answers['accepted']} accepted, {answers['refused']} refused")


main()
