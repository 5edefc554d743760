# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Child processes that do not outlive the lab."""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL, STDOUT, Process
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from . import LabError

Command = Sequence[str | Path]

TAIL_LINES = 25


@asynccontextmanager
async def spawn(command: Command, **options: Any) -> AsyncIterator[Process]:
    """Run a command for the length of the block, then kill it with all that it started."""
    options.setdefault("stdin", DEVNULL)
    # In a session of its own a child misses the terminal's Ctrl-C, so the lab sets the order
    # of the shutdown. The death signal covers a lab that is killed outright.
    child = await asyncio.create_subprocess_exec(
        "setpriv", "--pdeathsig", "KILL", *command, start_new_session=True, **options
    )
    try:
        yield child
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        await child.wait()


def tail(log: Path) -> str:
    """Return the end of a log, indented for quoting in a message."""
    lines = log.read_text(errors="replace").splitlines()[-TAIL_LINES:]
    return "\n".join(f"    {line}" for line in lines)


async def run(command: Command, log: Path) -> None:
    """Run a build command, and show its output only if it fails."""
    with log.open("ab") as output:
        async with spawn(command, stdout=output, stderr=STDOUT) as child:
            if await child.wait():
                raise LabError(f"a set-up step failed; {log} ends with:\n{tail(log)}")
