# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft-lab's entry point."""

import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NoReturn

from . import LabError, address, builds, client, host, kernel, lab, options, roots, session, shares
from .cache import Cache
from .client import Call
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
    if job.distro is TOOLS:
        root = root.with_layers(await builds.mlx5_headers(cache))
    command = root.command(
        job.command,
        binds={str(job.project.guest): job.project.host},
        copies=job.shares,
        directory=str(shares.in_guest([job.project], job.directory)),
        ccache=await builds.ccache(cache, root),
    )
    cache.hold_across_exec()
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvp(command[0], tuple(command))


async def _until_stopped(work: Callable[[Cache], Awaitable[int]]) -> int:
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
            return await work(cache)
    except asyncio.CancelledError:
        say(f"stopped by {received[0].name}")
        return 128 + received[0]


def _carry_out(request: Plan | Job | Call) -> int:
    if isinstance(request, Call):
        return client.carry_out(request)
    if isinstance(request, Plan):
        if not request.script and not request.detached and not sys.stdin.isatty():
            raise LabError("'shell' needs a terminal; put the commands in a file and use 'run'")
        host.check_room(len(request.nodes), request.memory_mib)
    host.install(*host.PACKAGES)
    host.become_root()
    if isinstance(request, Job):
        return asyncio.run(_until_stopped(partial(_execute, job=request)))
    detach = lab.fork_daemon(STOP_SIGNALS) if request.detached else lambda: None
    with address.listen(request.name) as listener:
        work = partial(lab.run, plan=request, listener=listener, detach=detach)
        return asyncio.run(_until_stopped(work))


def main(arguments: list[str]) -> int:
    request = options.parse(arguments)
    try:
        return _carry_out(request)
    except* (LabError, OSError) as errors:
        for message in LabError.messages(errors):
            say(message)
    return session.EXIT_FAILED
