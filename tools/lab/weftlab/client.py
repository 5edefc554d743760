# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The commands that reach a running lab. server.py answers."""

import json
import os
import queue
import select
import signal
import socket
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from . import LabError, address, frames
from .frames import Frame, Type
from .streams import CHUNK_BYTES, write_all

STDIN, STDOUT, STDERR = range(3)
PASSED_SIGNALS = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2")
LIST_SECONDS = 5
HEADINGS = ("NAME", "PID", "STATE", "SINCE", "GUESTS", "DIRECTORY")


@dataclass(frozen=True)
class Call:
    verb: str
    name: str
    words: tuple[str, ...] = ()
    # For `on`; None is all of them.
    guest: int | None = None


def _ask(connection: socket.socket, verb: str, **details: object) -> Iterator[Frame]:
    connection.sendall(bytes(Frame(Type.REQUEST, json.dumps({"verb": verb, **details}).encode())))
    return _answers(connection)


def _answers(connection: socket.socket) -> Iterator[Frame]:
    with connection.makefile("rb") as answers, suppress(ConnectionError):
        while len(header := answers.read(frames.HEADER.size)) == frames.HEADER.size:
            kind, _, length = frames.HEADER.unpack(header)
            yield Frame(kind, answers.read(length))


def _show(answers: Iterator[Frame], taken: threading.Semaphore | None = None) -> int:
    """Pass the output on, and return the status."""
    for frame in answers:
        if frame.type == Type.EXIT:
            return int(*frames.STATUS.unpack(frame.data))
        if frame.type == Type.ACK and taken:
            taken.release()
        else:
            write_all(STDOUT if frame.type == Type.STDOUT else STDERR, frame.data)
    raise LabError("the lab has ended")


def _terminal_size() -> tuple[int, int]:
    size = os.get_terminal_size(STDOUT)
    return size.lines or 24, size.columns or 80


def _in_background() -> bool:
    """Reading the terminal would stop such a process."""
    with suppress(OSError):
        return os.tcgetpgrp(STDIN) != os.getpgrp()
    return False


def _read_input(outgoing: "queue.SimpleQueue[Frame]", taken: threading.Semaphore) -> None:
    with suppress(OSError):
        while not _in_background() and select.select([STDIN], [], [])[0]:
            with suppress(BlockingIOError):
                if not (data := os.read(STDIN, CHUNK_BYTES)):
                    break
                outgoing.put(Frame(Type.INPUT, data))
                taken.acquire()
    outgoing.put(Frame(Type.INPUT))


def _send_frames(connection: socket.socket, outgoing: "queue.SimpleQueue[Frame]") -> None:
    with suppress(OSError):
        while True:
            connection.sendall(bytes(outgoing.get()), socket.MSG_NOSIGNAL)


def _on(connection: socket.socket, call: Call) -> int:
    outgoing: queue.SimpleQueue[Frame] = queue.SimpleQueue()
    taken = threading.Semaphore(0)
    terminal = call.guest is not None and os.isatty(STDIN) and os.isatty(STDOUT)
    terminal = terminal and not _in_background()

    def pass_on(number: int, _: object) -> None:
        if number == signal.SIGWINCH:
            outgoing.put(Frame(Type.RESIZE, frames.TERMINAL.pack(*_terminal_size())))
        else:
            outgoing.put(Frame(Type.SIGNAL, bytes([number])))

    # Like any filter, it ends when its reader does. The lab then ends the command.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for name in (*PASSED_SIGNALS, *(["SIGWINCH"] if terminal else [])):
        signal.signal(signal.Signals[name], pass_on)
    answers = _ask(
        connection,
        "on",
        guest=call.guest,
        words=call.words,
        directory=str(Path.cwd()),
        terminal=_terminal_size() if terminal else (0, 0),
        variables={"TERM": "xterm"} if terminal else {},
    )
    with ExitStack() as stack:
        if terminal:
            stack.callback(termios.tcsetattr, STDIN, termios.TCSADRAIN, termios.tcgetattr(STDIN))
            tty.setraw(STDIN, termios.TCSADRAIN)
        threading.Thread(target=_send_frames, args=(connection, outgoing), daemon=True).start()
        threading.Thread(target=_read_input, args=(outgoing, taken), daemon=True).start()
        return _show(answers, taken)


def _down(connection: socket.socket) -> int:
    """Return only when the lab's process has gone, so that its name is free again."""
    lab = os.pidfd_open(address.peer(connection) or 0)
    signal.pidfd_send_signal(lab, signal.SIGCONT)
    status = _show(_ask(connection, "down"))
    select.select([lab], [], [])
    return status


def _describe(name: str) -> list[str]:
    with address.connect(name) as connection:
        connection.settimeout(LIST_SECONDS)
        row = [name, str(address.peer(connection))]
        try:
            return [*row, *json.loads(next(_ask(connection, "list")).data)]
        except (TimeoutError, StopIteration):
            return [*row, "silent", "", "", ""]


def _list() -> int:
    rows = [list(HEADINGS)]
    for name in address.names():
        with suppress(LabError, ConnectionError):
            rows.append(_describe(name))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        sys.stdout.buffer.write(os.fsencode("  ".join(map(str.ljust, row, widths)).rstrip() + "\n"))
    return 0


def carry_out(call: Call) -> int:
    if call.verb == "list":
        return _list()
    with address.connect(call.name) as connection:
        if call.verb == "on":
            return _on(connection, call)
        if call.verb == "down":
            return _down(connection)
        return _show(_ask(connection, "fault", words=call.words))
