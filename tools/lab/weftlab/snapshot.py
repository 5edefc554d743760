# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A kernel that is booted once, so that guests need only resume.

Booting takes an emulated processor about half of a short run. QEMU cannot save a vfio-user device,
so the machine is saved before it has any cards or disks. agent/resume.c is the guest's side.
"""

import asyncio
import json
import socket
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from . import LabError, host, process, qemu, streams
from .cache import Cache
from .sandbox import Root

BOOT_SECONDS = 240
READY = "waiting to be resumed"
SAVE: tuple[tuple[str, dict[str, object]], ...] = (
    ("qmp_capabilities", {}),
    ("migrate-set-capabilities", {"capabilities": [{"capability": "events", "state": True}]}),
    ("migrate-set-parameters", {"max-bandwidth": 1 << 37}),
    ("migrate", {"uri": "file:/out/state"}),
)


async def _await_agent(console: socket.socket, log: IO[str]) -> bool:
    async for raw in streams.lines(console):
        if raw.rstrip().endswith(READY.encode()):
            return True
        print(streams.plain(raw), file=log)
    return False


async def _save(child: Process, log: IO[str]) -> bool:
    assert child.stdin
    assert child.stdout
    for command, arguments in SAVE:
        child.stdin.write(json.dumps({"execute": command, "arguments": arguments}).encode())
    async for line in child.stdout:
        answer = json.loads(line)
        status = answer.get("data", {}).get("status")
        if status == "completed":
            return True
        if status == "failed" or "error" in answer:
            print(f"QEMU could not save the machine: {answer}", file=log)
            break
    return False


async def take(cache: Cache, tools: Root, name: str, boot: qemu.Boot) -> qemu.Boot:
    """Return a boot that resumes from where this one has loaded the initramfs's modules."""
    # A rate that the kernel measured on a busy host would be wrong in every later guest.
    added = (f"tsc_early_khz={host.tsc_khz()}", "WEFT_SNAPSHOT=1")
    boot = replace(boot, arguments=boot.arguments + added)

    def machine(draft: Path) -> qemu.Machine:
        bare = qemu.Machine("snapshot", boot.board, {"/out": draft})
        bare.linux(boot)
        bare.add("-qmp", "stdio")
        return bare

    async def build(draft: Path, log: Path) -> None:
        ours, theirs = socket.socketpair()
        bare = machine(draft)
        bare.console(theirs.fileno())
        saved = False
        with ours, theirs, log.open("a", buffering=1) as file, suppress(TimeoutError):
            ends = {"stdin": PIPE, "stdout": PIPE, "stderr": file, "pass_fds": [theirs.fileno()]}
            async with (
                asyncio.timeout(BOOT_SECONDS),
                process.spawn(bare.command(tools), **ends) as child,
            ):
                theirs.close()
                saved = await _await_agent(ours, file) and await _save(child, file)
        if not saved:
            raise LabError(f"cannot take a snapshot of {name}'s kernel:\n{process.tail(log)}")
        (draft / "console.log").write_bytes(log.read_bytes())

    # The files' folders are entries of the cache, whose names follow from their contents.
    inputs = (tools, boot, machine(Path()).words)
    entry = await cache.get(f"snapshot-{name}", inputs, f"booting the kernel of {name}", build)
    console = (entry.path / "console.log").read_text().splitlines()
    return replace(boot, state=entry.path / "state", console=tuple(console))
