# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Reading what guests print."""

import asyncio
import re
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

CHUNK_BYTES = 1 << 16

KERNEL_COMPLAINT = re.compile(
    r"""
    ^\[[\s\d.]+\]\s (?P<message>
        (WARNING: | BUG\b | kernel\ BUG | Oops | Kernel\ panic | UBSAN: | general\ protection
        | watchdog:\ BUG | INFO:\ task\ .*\ blocked | rcu:\ INFO: | irq\ \d+:\ nobody\ cared
        | INFO:\ trying\ to\ register\ non-static | DMAR:\ \[(DMA|INTR)) .* )
    """,
    re.VERBOSE,
)
# False alarms, which taint the kernel. The first two are about "field-spanning writes".
KNOWN_WARNING = re.compile(
    r"""
    WARNING:\ .*\ at\ \S*/ (
        # Linux 6.1 copies a datagram's work request by way of a smaller member of its union.
        rdmavt/qp\.c:20[34]\d\ rvt_post_send
        # ib_qib copies an unaligned payload to the room that it has allocated after a header.
        | qib/qib_verbs\.c:186\ qib_verbs_send
        # The checks of the DMA API object to memory that is in two regions, as the verbs allow.
        | dma/debug\.c:\d+\ add_dma_entry
    ) \+
    """,
    re.VERBOSE,
)
TAINT_WARNING = 1 << 9
# Known lapses of the kernel's own drivers, which a run cannot avoid.
KNOWN_COMPLAINTS = (
    # On every probe, ib_mthca shifts an int by two limits of 32 and 64 bits that it never uses.
    re.compile(r"UBSAN: shift-out-of-bounds in \S*/hw/mthca/mthca_cmd\.c:"),
    KNOWN_WARNING,
)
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


def kernel_complaint(line: str) -> str | None:
    match = KERNEL_COMPLAINT.match(line)
    if not match or any(known.match(match["message"]) for known in KNOWN_COMPLAINTS):
        return None
    return match["message"]
