# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One run from boot to verdict."""

import asyncio
import shutil
import tempfile
from pathlib import Path

from . import LabError, images, simulator
from .barrier import Barrier
from .cache import Cache
from .guests import Bench, Guest
from .plan import Plan
from .simulator import Simulator
from .ui import say
from .verdict import Verdict

BOOT_SECONDS = 240
SHUTDOWN_SECONDS = 90
# Once a script has failed, its peers may be waiting for it. They get this long to finish.
GRACE_SECONDS = 30

EXIT_FAILED = 1
EXIT_TIMEOUT = 124


class Session:
    """Leads the guests through their phases, and collects what went wrong."""

    def __init__(self, bench: Bench, sim: Simulator) -> None:
        self.verdict = Verdict()
        self._status = 0
        self._bench = bench
        self._sim = sim
        self._guests = [Guest(bench, node) for node in bench.plan.nodes]
        self._phases = Barrier(len(self._guests))
        self._barrier = Barrier(len(self._guests))
        self._started = asyncio.Event()
        self._deadline = asyncio.timeout(BOOT_SECONDS)
        self._late = {guest.name for guest in self._guests}
        self._lateness = f"did not come up within {BOOT_SECONDS} s"

    @property
    def status(self) -> int:
        """That of the first thing to fail."""
        return self._status or (EXIT_FAILED if self.verdict.problems else 0)

    def fail(self, problem: str, status: int = EXIT_FAILED) -> None:
        self.verdict.problems.append(problem)
        self._status = self._status or status

    async def run(self) -> None:
        try:
            async with self._deadline, asyncio.TaskGroup() as group:
                helpers = [group.create_task(job) for job in (self._sim.watch(), self._run_ipxe())]
                await asyncio.wait(
                    [group.create_task(guest.run_linux(self._answer)) for guest in self._guests]
                )
                for helper in helpers:
                    helper.cancel()
        except* TimeoutError:
            self.fail(f"timeout: {', '.join(sorted(self._late))} {self._lateness}", EXIT_TIMEOUT)
        except* LabError as errors:
            for message in LabError.messages(errors):
                self.fail(message)
        finally:
            for guest in self._guests:
                self.verdict.judge_kernel(guest.name, guest.console, guest.taints)
            await self._sim.stop(self.verdict)

    async def _run_ipxe(self) -> None:
        plan = self._bench.plan
        if plan.ipxe and plan.ipxe_script:
            await self._started.wait()
            await Guest(self._bench, plan.ipxe).run_ipxe(plan.ipxe_script)

    def _allow(self, seconds: float | None, lateness: str) -> None:
        if self._deadline.expired():
            return
        now = asyncio.get_running_loop().time()
        self._deadline.reschedule(None if seconds is None else now + seconds)
        self._lateness = lateness

    def _arrive(self, guest: Guest) -> bool:
        """Note that a guest has ended the present phase, and return whether it is the last."""
        self._late.discard(guest.name)
        if self._late:
            return False
        self._late = {each.name for each in self._guests}
        return True

    def _script_ended(self, guest: Guest, status: int) -> None:
        # With a shell, the other guests have no script but can still be told to meet.
        if self._bench.plan.script:
            self._barrier.leave(guest.name)
        if status and self._bench.plan.script:
            self.verdict.scripts[guest.name] = status
            self._status = self._status or status
            deadline = self._deadline.when()
            if deadline is None or deadline > asyncio.get_running_loop().time() + GRACE_SECONDS:
                self._allow(GRACE_SECONDS, f"still ran {GRACE_SECONDS} s after that")
        if self._arrive(guest):
            self._allow(SHUTDOWN_SECONDS, f"did not shut down within {SHUTDOWN_SECONDS} s")

    async def _answer(self, guest: Guest, verb: str, argument: str) -> str:
        match verb:
            case "found":
                guest.adapters = dict(zip(argument.split(), guest.node.adapters, strict=True))
            case "bound" | "left":
                await self._phases.wait(guest.name)
            case "ready":
                if self._arrive(guest):
                    timeout = self._bench.plan.timeout
                    self._allow(timeout, f"did not finish within {timeout or 0:g} s")
                    self._started.set()
                    say("the guests are up")
                await self._phases.wait(guest.name)
            case "barrier":
                if gone := await self._barrier.wait(guest.name):
                    return f"error: the script on {gone} has already ended"
            case "fault":
                return await self._sim.control(argument)
            case "ended":
                self._script_ended(guest, int(argument))
                await self._phases.wait(guest.name)
            case "tainted":
                guest.taints = int(argument)
            case "halt":
                guest.halted = True
                self._late.discard(guest.name)
            case "failed":
                raise LabError(f"{guest.name}: {argument}")
            case _:
                return f"error: unknown request {verb}"
        return "ok"


async def run(cache: Cache, plan: Plan) -> int:
    """Carry out the plan, and return the lab's exit status."""
    # A path that cannot be written is better found before the builds than after them.
    if plan.output:
        plan.output.mkdir(parents=True, exist_ok=True)
    for record in filter(None, (plan.pcap, plan.commands)):
        record.write_bytes(b"")
    prepared = await images.prepare(cache, plan)
    logs = plan.output or cache.new_run()
    say(f"booting {', '.join(node.name for node in plan.nodes)} ({plan.distro.name}) ...")
    with tempfile.TemporaryDirectory(prefix="weft-lab-") as scratch:
        bench = Bench(plan, prepared, Path(scratch), logs)
        async with simulator.start(plan, prepared.tools, bench.scratch, logs / "sim.log") as sim:
            session = Session(bench, sim)
            try:
                await session.run()
            except asyncio.CancelledError:
                _report(session, logs)
                raise
    session.verdict.save(logs)
    session.verdict.tell_excuses()
    if session.status:
        _report(session, logs)
    elif not plan.output:
        shutil.rmtree(logs)
    return session.status


def _report(session: Session, logs: Path) -> None:
    for guest, status in session.verdict.scripts.items():
        say(f"the script on {guest} returned {status}")
    for problem in session.verdict.problems:
        say(problem)
    for console in sorted(logs.glob("*.console.log")):
        say(f"console log: {console}")
    say(f"model log: {logs / 'sim.log'}")
