# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Reading what guests print, and passing it on."""

import asyncio
import os
import re
import select
import socket
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from .frames import Frame, Type

CHUNK_BYTES = 1 << 16
STDOUT = 1

TERMINAL_CONTROL = re.compile(r"\x1b(\[[\d;?=]*[A-Za-z]|c)|.\x08|\r")

# One thread keeps the guests' lines whole, and a slow reader from stopping the rest of the lab.
_printer = ThreadPoolExecutor(1)


class Labeller:
    """Puts a guest's name before each of its lines, which may be of any length."""

    def __init__(self, name: str) -> None:
        self._label = f"[{name}] ".encode()
        self._pending = bytearray()

    def feed(self, data: bytes) -> bytes:
        self._pending += data
        if b"\n" not in data:
            return b""
        *complete, self._pending = self._pending.split(b"\n")
        return b"".join(self._label + line + b"\n" for line in complete)

    def finish(self) -> bytes:
        return self.feed(b"\n") if self._pending else b""


async def lines(port: socket.socket) -> AsyncIterator[bytes]:
    """Yield lines of any length without their ends, and last whatever had no end."""
    port.setblocking(False)
    pending = b""
    with suppress(ConnectionError):
        while chunk := await asyncio.get_running_loop().sock_recv(port, CHUNK_BYTES):
            *complete, pending = (pending + chunk).split(b"\n")
            for line in complete:
                yield line
    if pending:
        yield pending


def write_all(descriptor: int, data: bytes) -> None:
    """Whoever shares the descriptor may have made it non-blocking."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


async def write(data: bytes) -> None:
    if data:
        await asyncio.get_running_loop().run_in_executor(_printer, write_all, STDOUT, data)


async def show(name: str, output: AsyncIterator[Frame]) -> None:
    """If our own output fails, the script still runs to its end, and its log is complete."""
    labeller = Labeller(name)
    try:
        async for frame in output:
            if frame.type != Type.EXIT:
                await write(labeller.feed(frame.data))
        await write(labeller.finish())
    except OSError:
        async for _ in output:
            pass
        raise


def plain(line: bytes) -> str:
    """Return the text of a line from a serial console."""
    return TERMINAL_CONTROL.sub("", line.decode(errors="replace"))
