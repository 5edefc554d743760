# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Running commands in a guest, through its agent."""

import asyncio
import itertools
import os
import socket
import struct
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import PurePath

from . import frames
from .frames import Frame, Type

# Answers a request of a program in the guest, which is a verb and its argument.
Handler = Callable[[str, str], Awaitable[str]]
Sink = Callable[[bytes], object]


def _strings(words: Iterable[str | PurePath]) -> bytes:
    return b"".join(os.fsencode(word) + b"\0" for word in words)


class Command:
    """Unless somebody reads its output, it soon stops as it would at a full pipe."""

    def __init__(self, send: Callable[[Type, bytes], None], log: Sink | None) -> None:
        self.status: asyncio.Future[int] = asyncio.Future()
        self._send = send
        self._log = log
        self._output: asyncio.Queue[Frame] = asyncio.Queue()
        self._input_taken = asyncio.Event()

    def receive(self, frame: Frame) -> None:
        if frame.type == Type.ACK:
            self._input_taken.set()
            return
        if frame.type == Type.EXIT and not self.status.done():
            self.status.set_result(*frames.STATUS.unpack(frame.data))
        elif frame.type == Type.CLOSED:
            self._input_taken.set()
        elif frame.type != Type.EXIT and self._log:
            self._log(frame.data)
        self._output.put_nowait(frame)

    async def output(self) -> AsyncIterator[Frame]:
        """Yield its output and its exit, and then the output of whatever it left running."""
        while (frame := await self._output.get()).type != Type.CLOSED:
            if frame.type != Type.EXIT:
                self._send(Type.ACK, b"")
            yield frame

    async def write(self, data: bytes) -> None:
        """Wait until the command has taken the input. No data ends its input."""
        if not self.status.done():
            self._input_taken.clear()
            self._send(Type.INPUT, data)
            await self._input_taken.wait()

    def control(self, kind: Type, data: bytes = b"") -> None:
        self._send(kind, data)


class Agent:
    """What is sent before the guest has booted waits for it."""

    def __init__(self) -> None:
        self._outgoing: asyncio.Queue[Frame] = asyncio.Queue()
        self._commands: dict[int, Command] = {}
        self._channels = itertools.count()

    def run(
        self,
        words: Sequence[str | PurePath],
        environment: Mapping[str, str],
        directory: PurePath,
        *,
        terminal: Sequence[int] = (0, 0),
        merge_output: bool = False,
        log: Sink | None = None,
    ) -> Command:
        """`log` gets the output as it arrives, however slowly the caller reads."""
        channel = next(self._channels)

        def send(kind: Type, data: bytes) -> None:
            self._outgoing.put_nowait(Frame(kind, data, channel))

        variables = (f"{name}={value}" for name, value in environment.items())
        request = frames.TERMINAL.pack(*terminal) + struct.pack(
            "<II", merge_output, len(environment)
        )
        send(Type.RUN, request + _strings([directory, *variables, *words]))
        return self._commands.setdefault(channel, Command(send, log))

    def mount(self, name: str, path: PurePath) -> None:
        self._outgoing.put_nowait(Frame(Type.MOUNT, _strings([name, path])))

    def power_off(self) -> None:
        self._outgoing.put_nowait(Frame(Type.POWER_OFF))

    async def serve(self, port: socket.socket, handler: Handler) -> None:
        """Return when the guest has gone."""
        reader, writer = await asyncio.open_unix_connection(sock=port.dup())

        async def send() -> None:
            while True:
                writer.write(bytes(await self._outgoing.get()))

        async def answer(request: Frame) -> None:
            verb, _, argument = request.data.decode(errors="replace").strip().partition(" ")
            text = (await handler(verb, argument)).rstrip("\n") + "\n"
            self._outgoing.put_nowait(Frame(Type.ANSWER, text.encode(), request.channel))

        try:
            async with asyncio.TaskGroup() as group:
                tasks = {group.create_task(send())}
                while frame := await frames.read(reader):
                    if frame.type == Type.REQUEST:
                        tasks.add(task := group.create_task(answer(frame)))
                        task.add_done_callback(tasks.discard)
                    elif frame.type == Type.CLOSED:
                        self._commands.pop(frame.channel).receive(frame)
                    else:
                        self._commands[frame.channel].receive(frame)
                for task in tasks:
                    task.cancel()
        finally:
            writer.close()
            while self._commands:
                self._commands.popitem()[1].receive(Frame(Type.CLOSED))
