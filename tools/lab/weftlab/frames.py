# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The messages between the lab and a guest's agent, as agent/agent.h has them.

The commands that reach a running lab, such as `on`, use them too.
"""

import asyncio
import struct
from dataclasses import dataclass
from enum import IntEnum

HEADER = struct.Struct("<III")
STATUS = struct.Struct("<I")
# Rows and columns, laid out as the kernel's struct winsize
TERMINAL = struct.Struct("<HH4x")

Type = IntEnum(
    "Type",
    "RUN INPUT SIGNAL RESIZE ANSWER MOUNT POWER_OFF ACK STDOUT STDERR EXIT CLOSED REQUEST",
    start=0,
)


@dataclass(frozen=True)
class Frame:
    type: int
    data: bytes = b""
    channel: int = 0

    def __bytes__(self) -> bytes:
        return HEADER.pack(self.type, self.channel, len(self.data)) + self.data


async def read(reader: asyncio.StreamReader) -> Frame | None:
    """Return None when the other end has gone."""
    try:
        kind, channel, length = HEADER.unpack(await reader.readexactly(HEADER.size))
        return Frame(kind, await reader.readexactly(length), channel)
    except (asyncio.IncompleteReadError, ConnectionError):
        return None
