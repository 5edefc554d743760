# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Reading what guests print."""

import asyncio
import re
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

CHUNK_BYTES = 1 << 16

TERMINAL_CONTROL = re.compile(r"\x1b(\[[\d;?=]*[A-Za-z]|c)|.\x08|\r")


async def _lines(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """Yield lines of any length without their ends, and last whatever had no end."""
    pending = b""
    with suppress(ConnectionError):
        while chunk := await reader.read(CHUNK_BYTES):
            *complete, pending = (pending + chunk).split(b"\n")
            for line in complete:
                yield line
    if pending:
        yield pending


@asynccontextmanager
async def connect(
    port: socket.socket,
) -> AsyncIterator[tuple[AsyncIterator[bytes], asyncio.StreamWriter]]:
    reader, writer = await asyncio.open_unix_connection(sock=port.dup())
    try:
        yield _lines(reader), writer
    finally:
        writer.close()


def show(name: str, line: bytes) -> None:
    sys.stdout.buffer.write(b"[%s] %s\n" % (name.encode(), line))
    sys.stdout.buffer.flush()


def plain(line: bytes) -> str:
    """Return the text of a line from a serial console."""
    return TERMINAL_CONTROL.sub("", line.decode(errors="replace"))
