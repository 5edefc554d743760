# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A kernel that is booted once, so that guests need only resume.

Booting takes an emulated processor about half of a short run. QEMU cannot save a vfio-user device,
so the machine is saved before it has any cards or disks. agent/resume.c is the guest's side.
"""

import asyncio
import socket
from asyncio.subprocess import PIPE, STDOUT
from dataclasses import replace
from pathlib import Path

from . import LabError, host, process, qemu, streams
from .cache import Cache
from .sandbox import Root

BOOT_SECONDS = 240
READY = "waiting to be resumed"
# The monitor takes no other command until the migration has ended.
SAVE = b"migrate_set_parameter max-bandwidth 100G\nmigrate file:/out/state\ninfo migrate\nquit\n"


async def _await_agent(console: socket.socket, log: Path) -> bool:
    with log.open("w", buffering=1) as file:
        async for raw in streams.lines(console):
            if raw.rstrip().endswith(READY.encode()):
                return True
            print(streams.plain(raw), file=file)
    return False


async def take(cache: Cache, tools: Root, name: str, boot: qemu.Boot) -> qemu.Boot:
    """Return a boot that resumes from where this one has loaded the initramfs's modules."""
    # A rate that the kernel measured on a busy host would be wrong in every later guest.
    added = (f"tsc_early_khz={host.tsc_khz()}", "WEFT_SNAPSHOT=1")
    boot = replace(boot, arguments=boot.arguments + added)

    def machine(draft: Path) -> qemu.Machine:
        bare = qemu.Machine("snapshot", boot.board, {"/out": draft})
        bare.linux(boot)
        bare.add("-monitor", "stdio")
        return bare

    async def build(draft: Path, log: Path) -> None:
        ours, theirs = socket.socketpair()
        bare = machine(draft)
        bare.console(theirs.fileno())
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": STDOUT, "pass_fds": [theirs.fileno()]}
        with ours, theirs:
            async with process.spawn(bare.command(tools), **pipes) as child:
                theirs.close()
                try:
                    async with asyncio.timeout(BOOT_SECONDS):
                        ready = await _await_agent(ours, log)
                        said, _ = await child.communicate(SAVE if ready else None)
                except TimeoutError:
                    said = f"there was no snapshot after {BOOT_SECONDS} s".encode()
        if b"completed" not in said:
            last = "\n".join(map(streams.plain, said.splitlines()[-3:]))
            raise LabError(f"the kernel of {name} did not boot:\n{process.tail(log)}\n{last}")
        (draft / "console.log").write_bytes(log.read_bytes())

    # The files' folders are entries of the cache, whose names follow from their contents.
    inputs = (tools, boot, machine(Path()).words)
    entry = await cache.get(f"snapshot-{name}", inputs, f"booting the kernel of {name}", build)
    console = (entry.path / "console.log").read_text().splitlines()
    return replace(boot, state=entry.path / "state", console=tuple(console))
