# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The host's side of one guest: its QEMU, its settings and its ports."""

import asyncio
import re
import shlex
import shutil
import socket
from asyncio.subprocess import DEVNULL
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from . import LAB, LabError, process, qemu, streams
from .families import Link
from .images import Images
from .plan import MANAGEMENT_SLOT, Adapter, Node, Plan

# A guest opens a port for one request at a time, so each kind of caller has a port of its own.
REQUEST_PORTS = ("barrier", "fault", "init")

# The modules that udev would load for an adapter.
CONSUMERS = ("ib_uverbs", "rdma_ucm")
INFINIBAND_CONSUMERS = ("ib_umad", "ib_ipoib")

DRIVER_MESSAGE = re.compile(r"] (?P<driver>\w+)[: ].*?(?P<address>0000:\w\w:\w\w\.\d)")

# Answers a guest's request, which is a verb and its argument.
Handler = Callable[["Guest", str, str], Awaitable[str]]


@dataclass(frozen=True)
class Bench:
    """What the guests of a run have in common."""

    plan: Plan
    images: Images
    # Holds the sockets, and is removed after the run.
    scratch: Path
    logs: Path


def _settings(plan: Plan, node: Node) -> str:
    """Return the shell variables from which the guest's init works."""
    terminal = shutil.get_terminal_size()
    values = {
        "WEFT_NODE": node.index,
        "WEFT_NODES": len(plan.nodes),
        "WEFT_CAPABILITIES": " ".join(node.adapters[0].family.capabilities),
        "address": node.address,
        "management_slot": f"{MANAGEMENT_SLOT:02x}",
        "manager": plan.manager.index if plan.manager else "",
        "ethernet_only": "yes" if node.ethernet_only else "",
        "script": plan.script.name if plan.script else "",
        "rows": terminal.lines,
        "columns": terminal.columns,
    }
    arrays = {
        "arguments": plan.arguments,
        "slots": [f"{adapter.slot:02x}" for adapter in node.adapters],
        "drivers": [adapter.driver for adapter in node.adapters],
        "unshipped": [module.module for module in node.unshipped],
        "modules": [*CONSUMERS, *(INFINIBAND_CONSUMERS if node.has(Link.INFINIBAND) else ())],
        "addresses": [adapter.address for adapter in node.adapters],
        "addresses6": [adapter.address6 for adapter in node.adapters],
        "hosts": [
            "127.0.0.1 localhost",
            *(f"{peer.address} {peer.name}" for peer in plan.nodes),
            *(
                f"{peer.adapters[0].address} rdma{peer.index}"
                for peer in plan.nodes
                if peer.adapters[0].address
            ),
            *(
                f"{peer.adapters[0].address6} rdma{peer.index}-ipv6"
                for peer in plan.nodes
                if peer.adapters[0].address6
            ),
        ],
    }
    return "".join(
        [
            *(f"{name}={shlex.quote(str(value))}\n" for name, value in values.items()),
            *(f"{name}=({shlex.join(words)})\n" for name, words in arrays.items()),
        ]
    )


class Guest:
    def __init__(self, bench: Bench, node: Node) -> None:
        self.node = node
        self.name = node.name
        self.console_log = bench.logs / f"{node.name}.console.log"
        self.console: list[str] = []
        # Those that mean trouble, as the guest reports them at its end.
        self.taints = 0
        # The adapters whose models let the known bugs of the kernel's own driver pass.
        self._tolerant = {adapter.name for adapter in node.adapters if adapter.tolerate}
        # By PCI address, as the guest's init found them.
        self.adapters: dict[str, Adapter] = {}
        self.halted = False
        self._bench = bench
        self._qemu_log = bench.logs / f"{node.name}.qemu.log"

    async def run_linux(self, handler: Handler) -> None:
        """Boot the guest and serve it until it powers off."""
        plan = self._bench.plan
        setup = self._bench.scratch / f"{self.name}.setup"
        shutil.copytree(LAB / "guest", setup)
        (setup / "settings").write_text(_settings(plan, self.node), errors="surrogateescape")
        output = self._bench.logs / self.name
        output.mkdir(exist_ok=True)
        terminal = plan.script is None and self.node.index == 0

        with ExitStack() as stack:
            names = ("console", "output", *REQUEST_PORTS)
            pairs = {name: _socket_pair(stack) for name in names}
            descriptors = {name: theirs.fileno() for name, (_, theirs) in pairs.items()}
            command = qemu.linux(
                plan,
                self.node,
                self._bench.images,
                sockets=self._bench.scratch,
                setup=setup,
                output=output,
                console=descriptors.pop("console"),
                ports=descriptors,
                terminal=terminal,
            )
            async with asyncio.TaskGroup() as group:
                group.create_task(self._watch_console(pairs["console"][0], handler))
                group.create_task(self._relay_output(pairs["output"][0]))
                servers = [
                    group.create_task(self._serve(pairs[name][0], handler))
                    for name in REQUEST_PORTS
                ]
                await self._run_qemu(command, [theirs for _, theirs in pairs.values()], terminal)
                for server in servers:
                    server.cancel()
        if not self.halted:
            raise LabError(f"{self.name} died:\n{process.tail(self.console_log)}")

    async def run_ipxe(self, script: Path) -> None:
        with ExitStack() as stack:
            ours, theirs = _socket_pair(stack)
            command = qemu.ipxe(
                self.node,
                self._bench.images,
                sockets=self._bench.scratch,
                script=script,
                console=theirs.fileno(),
            )
            async with asyncio.TaskGroup() as group:
                group.create_task(self._watch_console(ours, None))
                await self._run_qemu(command, [theirs], terminal=False)

    async def _run_qemu(
        self, command: process.Command, sockets: list[socket.socket], terminal: bool
    ) -> None:
        stdio = None if terminal else DEVNULL
        descriptors = [end.fileno() for end in sockets]
        with self._qemu_log.open("wb") as log:
            async with process.spawn(
                command, stdin=stdio, stdout=stdio, stderr=log, pass_fds=descriptors
            ) as child:
                # The readers see the end of their streams only if QEMU holds the last copies.
                for end in sockets:
                    end.close()
                status = await child.wait()
        if status:
            raise LabError(
                f"the QEMU of {self.name} ended with status {status}:\n"
                f"{process.tail(self._qemu_log)}"
            )

    async def _watch_console(self, port: socket.socket, handler: Handler | None) -> None:
        """A guest with no handler has no ports, so its console is its output."""
        async with streams.connect(port) as (lines, _):
            with self.console_log.open("w", buffering=1) as log:
                async for raw in lines:
                    line = streams.plain(raw)
                    print(line, file=log)
                    self.console.append(line)
                    if handler:
                        await self.follow_drivers(line, handler)
                    elif line:
                        streams.show(self.name, line.encode())

    async def follow_drivers(self, line: str, handler: Handler) -> None:
        """A script may pass a card between drivers. The kernel's own brings its known bugs."""
        said = DRIVER_MESSAGE.search(line)
        adapter = self.adapters.get(said["address"]) if said else None
        if not said or not adapter or not adapter.model or not adapter.family.in_tree:
            return
        if said["driver"] == adapter.family.in_tree.driver and adapter.name not in self._tolerant:
            self._tolerant.add(adapter.name)
            await handler(self, "fault", f"tolerate {adapter.name} in-tree")
        elif said["driver"] == adapter.family.driver and adapter.name in self._tolerant:
            self._tolerant.remove(adapter.name)
            await handler(self, "fault", f"tolerate {adapter.name} none")

    async def _relay_output(self, port: socket.socket) -> None:
        async with streams.connect(port) as (lines, _):
            with (self._bench.logs / f"{self.name}.output.log").open("wb", buffering=0) as log:
                async for line in lines:
                    log.write(line + b"\n")
                    streams.show(self.name, line)

    async def _serve(self, port: socket.socket, handler: Handler) -> None:
        """Answer "TOKEN VERB ARGUMENT" with lines that start with TOKEN; see guest/ask-lab."""

        async def answer(token: str, verb: str, argument: str = "") -> None:
            for line in (await handler(self, verb, argument)).splitlines():
                writer.write(f"{token} {line}\n".encode())

        # A caller may be killed while it waits, and must not hold up the next one.
        async with streams.connect(port) as (lines, writer), asyncio.TaskGroup() as group:
            async for line in lines:
                group.create_task(answer(*line.decode(errors="replace").split(" ", 2)))


def _socket_pair(stack: ExitStack) -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair()
    return stack.enter_context(ours), stack.enter_context(theirs)
