# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Running weft-sim, which holds the adapter models and the networks between the guests."""

import asyncio
import os
import shutil
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from . import LabError, builds, process
from .plan import Node, Plan
from .sandbox import Root
from .verdict import Verdict

# Where weft-sim and QEMU see the run's socket directory.
SOCKETS = "/tmp/sockets"
CONTROL = "control"
LOG = "sim.log"
LAST_PACKETS = "last-packets.pcapng"
STOP_SECONDS = 30


def socket_path(name: str) -> str:
    return f"{SOCKETS}/{name}"


def fences_path(node: Node) -> str:
    return f"{SOCKETS}/{node.name}.fences"


def _topology(plan: Plan) -> list[str]:
    options = []
    for node in plan.nodes:
        options += ["--nic", f"mgmt,socket={socket_path(node.name)}"]
    for node in filter(None, (*plan.nodes, plan.ipxe)):
        for adapter in node.adapters:
            socket = f"socket={socket_path(adapter.name)}"
            if model := adapter.model:
                settings = [model, f"name={adapter.name}", socket]
                if adapter.tolerate:
                    settings.append(f"tolerate={adapter.tolerate}")
                if plan.write_combining:
                    settings.append(f"fences={fences_path(node)}")
                options += ["--device", ",".join(settings)]
            else:
                options += ["--nic", f"rdma,{socket}"]
    for one, other in plan.cables:
        options += ["--cable", f"{one}-{other}"]
    return options


class Simulator:
    def __init__(self, child: Process, sockets: Path, log: Path) -> None:
        self._child = child
        self._sockets = sockets
        self._log = log

    async def control(self, request: str) -> str:
        """Send a request to the control socket, and return the answer."""
        # The folder's own path may be too long for a socket's name.
        folder = os.open(self._sockets, os.O_PATH)
        try:
            reader, writer = await asyncio.open_unix_connection(f"/proc/self/fd/{folder}/{CONTROL}")
        finally:
            os.close(folder)
        try:
            writer.write(f"{request}\n".encode())
            return (await reader.read()).decode(errors="replace")
        finally:
            writer.close()

    async def watch(self) -> None:
        """Raise an error when the simulator ends of its own accord."""
        status = await self._child.wait()
        raise LabError(f"weft-sim ended with status {status}:\n{process.tail(self._log)}")

    async def stop(self, verdict: Verdict) -> None:
        """End the simulator so that it completes its files, and add what it found wrong."""
        running = self._child.returncode is None
        if running:
            self._child.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._child.wait(), STOP_SECONDS)
        with suppress(FileNotFoundError):
            shutil.copy(self._sockets / LAST_PACKETS, self._log.parent)
        earlier = len(verdict.problems)
        verdict.judge_models(self._log.read_text(errors="replace").splitlines())
        if running and self._child.returncode != 0 and len(verdict.problems) == earlier:
            verdict.problems.append(f"weft-sim did not stop cleanly:\n{process.tail(self._log)}")


@asynccontextmanager
async def start(plan: Plan, tools: Root, sockets: Path, log: Path) -> AsyncIterator[Simulator]:
    command = [builds.SIMULATOR, "--control", socket_path(CONTROL), *_topology(plan)]
    command += ["--last-packets", f"{SOCKETS}/{LAST_PACKETS}"]
    binds = {SOCKETS: sockets}
    for option, path in (("pcap", plan.pcap), ("commands", plan.commands)):
        if path:
            binds[f"/tmp/{option}"] = path
            command += [f"--{option}", f"/tmp/{option}"]
    with log.open("wb") as stderr:
        wrapped = tools.command(command, binds=binds)
        async with process.spawn(wrapped, stdout=PIPE, stderr=stderr) as child:
            assert child.stdout
            if await child.stdout.readline() != b"ready\n":
                raise LabError(f"weft-sim did not start:\n{process.tail(log)}")
            yield Simulator(child, sockets, log)
