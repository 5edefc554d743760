# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A lab's life, for `run`, `shell` and `up`: its builds, its session and its verdict."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from . import CHECKOUT, LabError, host, images, results, simulator
from .cache import Cache
from .guests import Bench
from .plan import Plan
from .server import Server
from .session import Session
from .ui import say
from .verdict import Verdict


async def _shell(plan: Plan) -> None:
    if len(plan.nodes) > 1:
        say("'ssh node1' opens a shell on the next guest, and 'exit' ends the run")
    command = (
        sys.executable,
        CHECKOUT / "scripts/weft-lab",
        "on",
        "--name",
        plan.name,
        "0",
        "bash",
    )
    shell = await asyncio.create_subprocess_exec(*command)
    try:
        await shell.wait()
    finally:
        # It restores the terminal as it ends.
        with suppress(ProcessLookupError):
            shell.send_signal(signal.SIGHUP)


async def _prepare(cache: Cache, plan: Plan, logs: Path) -> images.Images:
    try:
        return await images.prepare(cache, plan)
    except BaseException as error:
        results.write_junit(plan, Verdict(problems=LabError.messages(error)), logs, set())
        if not plan.output:
            logs.rmdir()
        raise


async def run(cache: Cache, plan: Plan, listener: socket.socket, detach: Callable[[], None]) -> int:
    """Carry out the plan, and return the lab's exit status."""
    scratch = host.private_folder(cache.path / "private")
    server = Server(plan)
    await asyncio.start_unix_server(server.serve, sock=listener)

    async def work() -> None:
        server.open(session)
        if plan.script:
            await session.run_scripts()
        elif plan.detached:
            detach()
            await session.run_until(server.down.wait())
        else:
            await session.run_until(_shell(plan))

    with results.folder(cache, plan) as logs:
        prepared = await _prepare(cache, plan, logs)
        say(f"booting {', '.join(node.name for node in plan.nodes)} ({plan.distro.name}) ...")
        async with simulator.start(plan, prepared.tools, scratch, logs / simulator.LOG) as sim:
            session = Session(Bench(plan, prepared, scratch, logs), sim)
            try:
                await session.run(work)
            except BaseException:
                session.fail("the lab was stopped")
                raise
            finally:
                lines = results.conclude(plan, session, logs)
                for text in lines:
                    say(text)
    if plan.detached and server.session:
        await server.close(session.status, lines)
    return session.status


def fork_daemon(stop_signals: tuple[signal.Signals, ...]) -> Callable[[], None]:
    """Go on in a child, and return the call with which that lets `up` end.

    Until then the child writes to the caller's stderr, and gets its signals.
    """
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    waiting, news = os.pipe()
    if child := os.fork():
        os.close(news)
        for number in stop_signals:
            signal.signal(number, lambda number, _: os.kill(child, number))
        if os.read(waiting, 1):
            sys.exit(0)
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os.close(waiting)
    os.setsid()

    def detach() -> None:
        # A caller that reads our output to its end, such as ctest, would wait for ever.
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nothing, descriptor)
        os.chdir("/")
        with suppress(BrokenPipeError):
            os.write(news, b".")

    return detach
