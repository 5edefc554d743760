# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A lab's answers to `on`, `fault`, `list` and `down`. client.py asks."""

import asyncio
import itertools
import json
import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import LabError, address, frames, shares
from .agent import Command
from .barrier import Barrier
from .frames import Frame, Type
from .guests import Guest
from .plan import Plan
from .session import EXIT_FAILED, Session
from .streams import Labeller
from .ui import line

# Of `on`, when it is the lab that has failed and not the command. ssh uses the same.
EXIT_UNREACHABLE = 255


class Client:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self._writer = writer

    def send(self, kind: int, data: bytes = b"") -> None:
        if not self._writer.is_closing():
            self._writer.write(bytes(Frame(kind, data)))

    def say(self, text: str) -> None:
        self.send(Type.STDERR, os.fsencode(line(text)))

    async def drain(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()


class Server:
    def __init__(self, plan: Plan) -> None:
        self.session: Session | None = None
        self.down = asyncio.Event()
        self._plan = plan
        self._since = time.time()
        self._serial = itertools.count(1)
        self._usable = asyncio.Event()
        # The status, and the lines that explain it
        self._outcome: asyncio.Future[tuple[int, list[str]]] = asyncio.Future()
        self._enders: list[asyncio.Task[Any]] = []
        self._leftovers: set[asyncio.Task[None]] = set()

    def open(self, session: Session) -> None:
        self.session = session
        self._usable.set()

    async def close(self, status: int, lines: list[str]) -> None:
        """Keep the verdict until somebody has come for it."""
        self._outcome.set_result((status, lines))
        await self.down.wait()
        await asyncio.wait(self._enders)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = Client(reader, writer)
        if address.peer(writer.get_extra_info("socket")) is None:
            writer.close()
            return
        # A lab that ends cancels this, and the client sees the connection close.
        with suppress(asyncio.CancelledError):
            if first := await frames.read(reader):
                request = json.loads(first.data)
                try:
                    status = await getattr(self, f"_do_{request.pop('verb')}")(client, **request)
                except LabError as error:
                    client.say(str(error))
                    status = EXIT_UNREACHABLE
                client.send(Type.EXIT, frames.STATUS.pack(status))
        writer.close()
        with suppress(ConnectionError, asyncio.CancelledError):
            await writer.wait_closed()

    async def _do_list(self, client: Client) -> int:
        state = "up" if self.session else "starting"
        if self._outcome.done():
            state = "failed" if self._outcome.result()[0] else "ended"
        guests = " ".join(",".join(a.kind for a in node.adapters) for node in self._plan.nodes)
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(self._since))
        row = [state, since, guests, str(self._plan.typed_in)]
        client.send(Type.STDOUT, json.dumps(row).encode())
        return 0

    async def _do_down(self, client: Client) -> int:
        if not self._plan.detached or not self.session:
            client.send(Type.EXIT, frames.STATUS.pack(0))
            os.kill(os.getpid(), signal.SIGTERM)
            await asyncio.Future()
        task = asyncio.current_task()
        assert task
        self._enders.append(task)
        self.down.set()
        status, lines = await self._outcome
        for text in lines:
            client.say(text)
        return status

    async def _running(self) -> Session:
        await self._usable.wait()
        if self._outcome.done() or self.down.is_set():
            raise LabError("the lab has ended; 'weft-lab down' says why")
        assert self.session
        return self.session

    async def _do_fault(self, client: Client, words: Sequence[str]) -> int:
        session = await self._running()
        answer = await session.sim.control(" ".join(" ".join(words).split()) or "help")
        *lines, last = answer.splitlines()
        client.send(Type.STDOUT, "".join(f"{text}\n" for text in lines).encode())
        if last != "ok":
            client.say(last.removeprefix("error: "))
        return 0 if last == "ok" else EXIT_FAILED

    async def _do_on(
        self,
        client: Client,
        guest: int | None,
        words: Sequence[str],
        directory: str,
        terminal: Sequence[int],
        variables: dict[str, str],
    ) -> int:
        session = await self._running()
        if guest is not None and guest >= len(session.guests):
            raise LabError(f"the guests are 0 to {len(session.guests) - 1}")
        guests = session.guests if guest is None else [session.guests[guest]]
        place = shares.in_guest(self._plan.shares, Path(directory)) or self._plan.directory
        # Commands that begin together meet at a barrier of their own, which the end of one breaks.
        barrier, key = Barrier(len(guests)), str(next(self._serial))
        session.barriers[key] = barrier
        if guest is None:
            variables["WEFT_BARRIER"] = key

        def crashed(name: str, text: str) -> None:
            if name in (each.name for each in guests):
                client.say(text)

        async def relay(each: Guest, command: Command) -> int:
            status = await self._relay_output(client, each, command, labelled=guest is None)
            barrier.leave(each.name)
            statuses.append(status)
            return status

        statuses: list[int] = []
        commands = [each.run(words, place, variables, terminal) for each in guests]
        session.listeners.append(crashed)
        feeder = asyncio.create_task(_relay_input(client, commands))
        try:
            await asyncio.gather(*map(relay, guests, commands))
        finally:
            feeder.cancel()
            session.listeners.remove(crashed)
            del session.barriers[key]
        return next(filter(None, statuses), 0)

    async def _relay_output(
        self, client: Client, guest: Guest, command: Command, *, labelled: bool
    ) -> int:
        labellers = {kind: Labeller(guest.name) for kind in map(int, (Type.STDOUT, Type.STDERR))}
        output = command.output()
        async for frame in output:
            if frame.type == Type.EXIT:
                break
            client.send(
                frame.type, labellers[frame.type].feed(frame.data) if labelled else frame.data
            )
            await client.drain()
        for kind, labeller in labellers.items():
            client.send(kind, labeller.finish())
        if not command.status.done():
            raise LabError(f"{guest.name} has gone; 'weft-lab down' says why")

        async def log_the_rest() -> None:
            async for frame in output:
                guest.log(frame.data)

        self._leftovers.add(task := asyncio.create_task(log_the_rest()))
        task.add_done_callback(self._leftovers.discard)
        return command.status.result()


async def _relay_input(client: Client, commands: Sequence[Command]) -> None:
    """Input that a command does not read must not hold up a signal, so it waits elsewhere."""

    async def feed(data: bytes) -> None:
        await asyncio.gather(*(command.write(data) for command in commands))
        client.send(Type.ACK)

    async with asyncio.TaskGroup() as group:
        while frame := await frames.read(client.reader):
            if frame.type == Type.INPUT:
                group.create_task(feed(frame.data))
            else:
                for command in commands:
                    command.control(Type(frame.type), frame.data)
        # The client was killed, and its command is to fare the same.
        for command in commands:
            command.control(Type.SIGNAL, bytes([signal.SIGKILL]))
