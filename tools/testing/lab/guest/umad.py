# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Management datagrams through /dev/infiniband/umadN, with no opinion on what they hold."""

import fcntl
import itertools
import os
import select
import struct
import time
from dataclasses import dataclass, replace
from pathlib import Path

LID_ROUTED, DIRECTED, PERFORMANCE = 0x01, 0x81, 0x04
GET, SET, TRAP, REPRESS = 0x01, 0x02, 0x05, 0x07
PERMISSIVE = 0xFFFF
PATIENCE = 30

_ENABLE_PKEY, _REGISTER_AGENT = 0x1B03, 0xC01C1B01
_HEADER = struct.Struct(">BBBBHxBQH2xIQI28x")
_HOST_PART = struct.Struct("=IIIII")
_ADDRESS = struct.Struct(">I4xH34x")


@dataclass(frozen=True)
class Mad:
    method: int
    attribute: int
    modifier: int = 0
    data: bytes = b""
    key: int = 0
    kind: int = LID_ROUTED
    version: int = 1
    status: int = 0
    tid: int = 0
    # The ports by which a directed SMP leaves each node.
    route: tuple[int, ...] = ()

    def pack(self):
        fields = self.kind, self.version, self.method, self.status, len(self.route), self.tid
        lids = 0xFFFFFFFF if self.route else 0
        header = _HEADER.pack(1, *fields, self.attribute, self.modifier, self.key, lids)
        route = bytes([0, *self.route]) if self.route else b""
        return (header + self.data.ljust(64, b"\0") + route).ljust(256, b"\0")

    @classmethod
    def unpack(cls, raw):
        _, kind, version, method, status, _, tid, *subject, key, _ = _HEADER.unpack_from(raw)
        data = raw[64 : 256 if kind == PERFORMANCE else 128]
        return cls(method, *subject, data, key, kind, version, status, tid)


class Port:
    """Port 1 of a device. It takes the traps, so no subnet manager may be running there."""

    def __init__(self, device):
        (name,) = (
            path.name
            for path in Path("/sys/class/infiniband_mad").glob("umad*")
            if [(path / file).read_text().strip() for file in ("ibdev", "port")] == [device, "1"]
        )
        self.file = os.open(f"/dev/infiniband/{name}", os.O_RDWR)
        fcntl.ioctl(self.file, _ENABLE_PKEY)
        self.agents = {kind: self._register(kind) for kind in (LID_ROUTED, DIRECTED, PERFORMANCE)}
        self.tids = itertools.count(1)
        self.replies = {}
        # Each with the LID that it came from.
        self.traps = []

    def _register(self, kind):
        methods = 1 << TRAP if kind == LID_ROUTED else 0
        request = bytearray(struct.pack("=4xQ8xBBB5x", methods, kind == PERFORMANCE, kind, 1))
        fcntl.ioctl(self.file, _REGISTER_AGENT, request)
        return int.from_bytes(request[:4], "little")

    def send(self, lid, mad, timeout=PATIENCE):
        """Return the number under which a reply will appear in `replies`."""
        mad = replace(mad, tid=mad.tid or next(self.tids))
        timeout = 0 if mad.method == REPRESS else timeout * 1000
        header = _HOST_PART.pack(self.agents[mad.kind], 0, timeout, 0, 0)
        header += _ADDRESS.pack(mad.kind == PERFORMANCE, PERMISSIVE if mad.route else lid)
        os.write(self.file, header + mad.pack())
        return mad.tid

    def listen(self, seconds, until=lambda: False):
        """Collect what arrives. Return whether `until` came true before the time was up."""
        deadline = time.monotonic() + seconds
        while not until():
            if not select.select([self.file], [], [], max(deadline - time.monotonic(), 0))[0]:
                return False
            raw = os.read(self.file, 4096)
            mad = Mad.unpack(raw[64:].ljust(256, b"\0"))
            if _HOST_PART.unpack_from(raw)[1]:
                continue  # A request of ours, which has timed out.
            if mad.method == TRAP:
                self.traps.append((_ADDRESS.unpack_from(raw, _HOST_PART.size)[1], mad))
            else:
                self.replies[mad.tid & 0xFFFFFFFF] = mad
        return True

    def ask(self, lid, mad):
        tid = self.send(lid, mad)
        assert self.listen(PATIENCE, lambda: tid in self.replies), f"no reply to {mad}"
        return self.replies.pop(tid)
