# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""How a running lab is found by its name.

It listens on an abstract socket. That cannot be taken twice, and goes when its process does,
however that ends.
"""

import errno
import os
import re
import socket
import struct
import zlib
from pathlib import Path

from . import LabError

DEFAULT_NAME = "default"
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")


def _prefix() -> str:
    """The home directory tells users apart, since the lab is root in a namespace of its own."""
    return f"weft-lab/{zlib.crc32(os.fsencode(Path.home())):08x}/"


def peer(connection: socket.socket) -> int | None:
    """Return the process at the other end, or None if that is another user's."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    pid, uid, _ = struct.unpack("iII", credentials)
    return int(pid) if uid == os.geteuid() else None


def listen(name: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(f"\0{_prefix()}{name}")
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise LabError(
            f"a lab named '{name}' is running; end it with 'weft-lab down', or use another --name"
        ) from None
    listener.listen()
    return listener


def names() -> list[str]:
    sockets = Path("/proc/net/unix").read_text(errors="replace")
    return sorted(set(re.findall(rf"(?m) @{_prefix()}({NAME.pattern})$", sockets)))


def connect(name: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(f"\0{_prefix()}{name}")
    except ConnectionRefusedError:
        others = names()
        hint = (
            f"--name can choose {', '.join(others)}" if others else "start one with 'weft-lab up'"
        )
        raise LabError(f"no lab named '{name}' is running; {hint}") from None
    if peer(connection) is None:
        raise LabError(f"the lab named '{name}' is another user's")
    return connection
