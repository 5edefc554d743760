# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft-lab's entry point."""

import asyncio
import os
import signal
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NoReturn

from . import CHECKOUT, LabError, builds, host, kernel, options, roots, session
from .cache import Cache
from .distros import TOOLS
from .plan import Job, Plan
from .ui import say

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


async def _execute(cache: Cache, job: Job) -> NoReturn:
    if job.distro is TOOLS:
        root = await builds.tools(cache)
    else:
        root = await builds.with_rdma_core(cache, await kernel.root(cache, job.distro))
    root = await roots.add_packages(cache, root, job.packages)
    command = root.command(
        job.command,
        binds={str(CHECKOUT): CHECKOUT},
        directory=str(CHECKOUT),
        ccache=await builds.ccache(cache, root),
    )
    cache.hold_across_exec()
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(command[0], tuple(command))


@contextmanager
def _terminal_restored() -> Iterator[None]:
    """QEMU makes the terminal raw for a shell, and cannot undo that if it is killed."""
    settings = termios.tcgetattr(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, settings)


async def _carry_out(request: Plan | Job) -> int:
    task = asyncio.current_task()
    assert task
    received = []

    def stop(number: signal.Signals) -> None:
        received.append(number)
        # A second cancellation would interrupt the clean-up.
        if len(received) == 1:
            task.cancel()

    for number in STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop, number)
    try:
        with Cache() as cache:
            if isinstance(request, Job):
                await _execute(cache, request)
            with nullcontext() if request.script else _terminal_restored():
                return await session.run(cache, request)
    except asyncio.CancelledError:
        say(f"stopped by {received[0].name}")
        return 128 + received[0]


def main(arguments: list[str]) -> int:
    request = options.parse(arguments)
    try:
        if isinstance(request, Plan) and not request.script and not sys.stdin.isatty():
            raise LabError("'shell' needs a terminal; put the commands in a file and use 'run'")
        host.install(*host.PACKAGES)
        host.become_root()
        return asyncio.run(_carry_out(request))
    except* (LabError, OSError) as errors:
        for message in LabError.messages(errors):
            say(message)
    return session.EXIT_FAILED
