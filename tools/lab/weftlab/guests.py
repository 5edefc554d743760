# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The host's side of one guest: its QEMU, its console, its files and its commands."""

import asyncio
import re
import socket
import threading
from asyncio.subprocess import DEVNULL
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path

from . import LabError, fuse, process, qemu, settings, streams
from .agent import Agent, Command
from .builds import GUEST_SCRIPTS
from .frames import Type
from .images import Images
from .plan import Adapter, Node, Plan
from .tree import Node as File

DRIVER_MESSAGE = re.compile(r"] (?P<driver>\w+)[: ].*?(?P<address>0000:\w\w:\w\w\.\d)")

# Answers a guest's request, which is a verb and its argument.
Handler = Callable[["Guest", str, str], Awaitable[str]]


@dataclass(frozen=True)
class Bench:
    """What the guests of a run have in common."""

    plan: Plan
    images: Images
    # Holds the sockets and the guests' changes to shared files, and goes with the lab's process.
    scratch: Path
    logs: Path


class Guest:
    def __init__(self, bench: Bench, node: Node) -> None:
        self.node = node
        self.name = node.name
        self.output = bench.logs / node.name
        self.console: list[str] = []
        # Those that mean trouble, as the guest reports them at its end.
        self.taints = 0
        # By PCI address, as the guest found them.
        self.adapters: dict[str, Adapter] = {}
        # The adapters whose models let the known bugs of the kernel's own driver pass.
        self._tolerant = {adapter.name for adapter in node.adapters if adapter.tolerate}
        self._halted = False
        self._bench = bench
        self._agent = Agent()
        self._environment = settings.environment(bench.plan, node)
        self._setup = bench.scratch / f"{node.name}.setup"
        self._console_log = bench.logs / f"{node.name}.console.log"
        self._qemu_log = bench.logs / f"{node.name}.qemu.log"

    def run(
        self,
        words: Sequence[str | Path],
        directory: Path,
        variables: Mapping[str, str],
        terminal: Sequence[int],
    ) -> Command:
        environment = {**self._environment, **variables}
        return self._agent.run(words, environment, directory, terminal=terminal)

    def log(self, data: bytes, kind: str = "output.log") -> None:
        with (self._bench.logs / f"{self.name}.{kind}").open("ab") as log:
            log.write(data)

    def _run_merged(self, words: Sequence[str], log: Callable[[bytes], object]) -> Command:
        directory = self._bench.plan.directory
        command = self._agent.run(words, self._environment, directory, merge_output=True, log=log)
        command.control(Type.INPUT)
        return command

    def run_script(self) -> Command:
        script = self._bench.plan.script
        assert script
        words = [*script.interpreter, f"./{script.path.name}", *self._bench.plan.arguments]
        return self._run_merged(words, self.log)

    async def _run_own(self, name: str, log: Callable[[bytes], object]) -> int:
        """Run one of the lab's scripts, which leave nothing behind that keeps their output."""
        words = [f"{GUEST_SCRIPTS}/{name}"]
        command = self._agent.run(words, self._environment, Path("/"), merge_output=True, log=log)
        async for frame in command.output():
            if frame.type == Type.EXIT:
                break
        # If the guest has died, run_linux() says so, and this is cancelled.
        return await command.status

    async def _run_step(self, name: str) -> None:
        said = bytearray()
        if await self._run_own(name, said.extend):
            raise LabError(f"{self.name}: {said.decode(errors='replace').strip()}")

    async def start(self) -> None:
        self._agent.mount("output", Path(self._environment["WEFT_OUTPUT"]))
        for number, share in enumerate(self._bench.plan.shares):
            self._agent.mount(str(number), share.guest)
        await self._run_step("start")

    def set_device(self, gid_index: str, name: str = "") -> None:
        self._environment |= settings.device_environment(name, gid_index)
        (self._setup / "sshd_config").write_text(settings.sshd_config(self._environment))

    async def stop(self) -> None:
        await self._run_step("stop")
        self._halted = True
        self._agent.power_off()

    async def save_state(self) -> None:
        self.log(b"", "state.txt")
        await self._run_own("state", partial(self.log, kind="state.txt"))

    def _files(self) -> fuse.Server:
        plan = self._bench.plan
        copies = self._bench.scratch / f"{self.name}.copies"
        for path in (self._setup, copies, self.output):
            path.mkdir(exist_ok=True)
        (self._setup / "settings").write_text(settings.shell_variables(plan, self.node))
        (self._setup / "hostfile").write_text(settings.hostfile(plan))
        root = File(self._setup, copies)
        root.attach("output", File(self.output, None))
        for number, share in enumerate(plan.shares):
            root.attach(str(number), top := File(share.host, copies))
            if plan.script and plan.directory.is_relative_to(share.guest):
                folder = reduce(File.lookup, plan.directory.relative_to(share.guest).parts, top)
                copy = folder.new_path(plan.script.path.name)
                copy.write_bytes(plan.script.content)
                copy.chmod(0o755)
                folder.adopt(plan.script.path.name, copy)
        return fuse.Server(root, copies)

    async def run_linux(self, handler: Handler) -> None:
        """Boot the guest and serve it until it powers off."""
        boot = self._bench.images.boots[self.node.index]
        self.console += boot.console
        with ExitStack() as stack:
            pairs = {name: _socket_pair(stack) for name in ("console", "files", "agent")}
            descriptors = {name: theirs.fileno() for name, (_, theirs) in pairs.items()}
            machine = qemu.linux(
                self.node,
                boot,
                self._bench.images.disks[self.node.index],
                sockets=self._bench.scratch,
                console=descriptors.pop("console"),
                ports=descriptors,
            )
            self.log(b"")
            files = (pairs["files"][0].dup(),)
            threading.Thread(target=self._files().serve, args=files, daemon=True).start()
            async with asyncio.TaskGroup() as group:
                group.create_task(self._watch_console(pairs["console"][0], handler))
                group.create_task(self._agent.serve(pairs["agent"][0], partial(handler, self)))
                await self._run_qemu(machine, [theirs for _, theirs in pairs.values()])
        if not self._halted:
            raise LabError(f"{self.name} died:\n{process.tail(self._console_log)}")

    async def run_ipxe(self, script: Path) -> None:
        assert self._bench.images.ipxe
        with ExitStack() as stack:
            ours, theirs = _socket_pair(stack)
            machine = qemu.ipxe(
                self.node,
                self._bench.images.ipxe,
                sockets=self._bench.scratch,
                script=script,
                console=theirs.fileno(),
            )
            async with asyncio.TaskGroup() as group:
                group.create_task(self._watch_console(ours, None))
                await self._run_qemu(machine, [theirs])

    async def _run_qemu(self, machine: qemu.Machine, sockets: list[socket.socket]) -> None:
        command = machine.command(self._bench.images.tools)
        descriptors = [end.fileno() for end in sockets]
        with self._qemu_log.open("wb") as log:
            async with process.spawn(
                command, stdout=DEVNULL, stderr=log, pass_fds=descriptors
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
        """A guest with no handler has no agent, so its console is its output."""
        with self._console_log.open("w", buffering=1) as log:
            log.writelines(f"{line}\n" for line in self.console)
            async for raw in streams.lines(port):
                line = streams.plain(raw)
                print(line, file=log)
                self.console.append(line)
                if handler:
                    await self.follow_drivers(line, handler)
                elif line:
                    await streams.write(streams.Labeller(self.name).feed(f"{line}\n".encode()))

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


def _socket_pair(stack: ExitStack) -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair()
    return stack.enter_context(ours), stack.enter_context(theirs)
