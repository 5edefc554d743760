# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The guests' phases, from boot to verdict."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any

from . import LabError, streams
from .barrier import Barrier
from .guests import Bench, Guest
from .simulator import Simulator
from .ui import say
from .verdict import Verdict

BOOT_SECONDS = 240
SHUTDOWN_SECONDS = 90
# Once a script has failed, its peers may be waiting for it. They get this long to finish.
GRACE_SECONDS = 30
EVIDENCE_SECONDS = 30

EXIT_FAILED = 1
EXIT_TIMEOUT = 124


class OutOfTime(LabError):
    pass


class Session:
    """Leads the guests through their phases, and collects what went wrong."""

    def __init__(self, bench: Bench, sim: Simulator) -> None:
        self.verdict = Verdict()
        self.guests = [Guest(bench, node) for node in bench.plan.nodes]
        self.sim = sim
        self.up = asyncio.Event()
        # The guests that got to the end of their work
        self.finished: set[str] = set()
        # By the value of $WEFT_BARRIER
        self.barriers = {"": Barrier(len(self.guests))}
        # These hear of a crash, with the guest's name.
        self.listeners: list[Callable[[str, str], object]] = [lambda _, text: say(text)]
        self._status = 0
        self._bench = bench
        self._phases = Barrier(len(self.guests))
        self._printers: list[asyncio.Task[None]] = []

    @property
    def status(self) -> int:
        """That of the first thing to fail."""
        return self._status or (EXIT_FAILED if self.verdict.problems else 0)

    def fail(self, problem: str, status: int = EXIT_FAILED) -> None:
        self.verdict.problems.append(problem)
        self._status = self._status or status

    async def run(self, work: Callable[[], Awaitable[None]]) -> None:
        """Bring the guests up, do the work, and take them down."""
        try:
            async with asyncio.TaskGroup() as group:
                helpers = [group.create_task(job) for job in (self.sim.watch(), self._run_ipxe())]
                machines = [group.create_task(each.run_linux(self._answer)) for each in self.guests]
                await self._phase(map(Guest.start, self.guests), BOOT_SECONDS, "come up")
                say("the guests are up")
                self.up.set()
                await work()
                await self._phase(map(Guest.stop, self.guests), SHUTDOWN_SECONDS, "shut down")
                await self._phase(map(asyncio.shield, machines), SHUTDOWN_SECONDS, "power off")
                for helper in helpers:
                    helper.cancel()
        except* OutOfTime as errors:
            self.fail(LabError.messages(errors)[0], EXIT_TIMEOUT)
        except* LabError as errors:
            for message in LabError.messages(errors):
                self.fail(message)
        finally:
            for guest in self.guests:
                self.verdict.judge_kernel(guest.name, guest.console, guest.taints)
            await self.sim.stop(self.verdict)
        # This has no limit: the reader of our output may take as long as it likes.
        for error in set(map(str, filter(None, await self._printed()))):
            self.fail(f"cannot write the guests' output: {error}")

    async def _printed(self) -> list[BaseException | None]:
        return await asyncio.gather(*self._printers, return_exceptions=True)

    async def time_out(self, late: Iterable[Guest], lateness: str) -> None:
        """End the run, once the guests that still can have said what they are doing."""
        message = f"timeout: {', '.join(guest.name for guest in late)} {lateness}"
        with suppress(TimeoutError):
            async with asyncio.timeout(EVIDENCE_SECONDS):
                await asyncio.gather(*(guest.save_state() for guest in self.guests))
        raise OutOfTime(message)

    async def _phase(self, steps: Iterable[Awaitable[None]], seconds: int, what: str) -> None:
        tasks = [asyncio.ensure_future(step) for step in steps]
        try:
            done, _ = await asyncio.wait(tasks, timeout=seconds, return_when="FIRST_EXCEPTION")
            for task in done:
                task.result()
            if late := [g for g, task in zip(self.guests, tasks, strict=True) if task not in done]:
                await self.time_out(late, f"did not {what} within {seconds} s")
        finally:
            for task in tasks:
                task.cancel()

    async def run_scripts(self) -> None:
        running = {}
        for guest in self.guests:
            command = guest.run_script()
            self._printers.append(asyncio.create_task(streams.show(guest.name, command.output())))
            running[command.status] = guest

        now = asyncio.get_running_loop().time
        timeout = self._bench.plan.timeout
        deadline = now() + timeout if timeout else None
        lateness = f"did not finish within {timeout} s"
        while running:
            left = deadline - now() if deadline else None
            done, _ = await asyncio.wait(running, timeout=left, return_when="FIRST_COMPLETED")
            if not done:
                await self.time_out(running.values(), lateness)
            for status in done:
                self._script_ended(running.pop(status), status.result())
            if self.verdict.scripts and (not deadline or deadline > now() + GRACE_SECONDS):
                deadline = now() + GRACE_SECONDS
                lateness = f"still ran {GRACE_SECONDS} s after that"

    def _script_ended(self, guest: Guest, status: int) -> None:
        self.finished.add(guest.name)
        self.barriers[""].leave(guest.name)
        if status:
            self.verdict.scripts[guest.name] = status
            self._status = self._status or status

    async def run_until(self, end: Coroutine[Any, Any, object]) -> None:
        """Leave the guests to the commands that others send."""
        timeout = self._bench.plan.timeout
        try:
            await asyncio.wait_for(end, timeout)
        except TimeoutError:
            await self.time_out(self.guests, f"still ran after {timeout} s")
        self.finished = {guest.name for guest in self.guests}

    async def _run_ipxe(self) -> None:
        plan = self._bench.plan
        if plan.ipxe and plan.ipxe_script:
            await self.up.wait()
            await Guest(self._bench, plan.ipxe).run_ipxe(plan.ipxe_script)

    def _crashed(self, guest: Guest, number: str, core: str) -> None:
        path = guest.output / core.replace("/", "")
        name = signal.strsignal(int(number)) if number.isdecimal() else number
        self.verdict.crashes.append(str(path))
        backtrace = path.with_name(f"{path.name}.txt").read_text(errors="replace").rstrip()
        for listener in self.listeners:
            listener(guest.name, f"a program on {guest.name} crashed ({name}); core: {path}")
            listener(guest.name, backtrace)

    async def _answer(self, guest: Guest, verb: str, argument: str) -> str:
        match verb:
            case "found":
                guest.adapters = dict(zip(argument.split(), guest.node.adapters, strict=True))
            case "bound" | "swept" | "left":
                await self._phases.wait(guest.name)
            case "ready":
                guest.set_device(*argument.split())
            case "barrier":
                if gone := await self.barriers.get(argument, self.barriers[""]).wait(guest.name):
                    return f"error: the script on {gone} has already ended"
            case "fault":
                return await self.sim.control(
                    "help" if argument in ("", "-h", "--help") else argument
                )
            case "crashed":
                self._crashed(guest, *argument.split(" ", 1))
            case "tainted":
                guest.taints = int(argument)
            case _:
                return f"error: unknown request {verb}"
        return "ok"
