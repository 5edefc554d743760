# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the lab itself says. It goes to stderr, because stdout belongs to the guests."""

import asyncio
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

REMINDER_SECONDS = 20


def line(text: str) -> str:
    return f"weft-lab: {text}\n"


def say(text: str) -> None:
    print(line(text), end="", file=sys.stderr, flush=True)


@contextmanager
def step(title: str) -> Iterator[None]:
    """Announce a slow step, and keep showing that it is alive."""
    start = time.monotonic()

    async def remind() -> None:
        while True:
            await asyncio.sleep(REMINDER_SECONDS)
            say(f"{title} ... {time.monotonic() - start:.0f} s")

    say(f"{title} ...")
    reminder = asyncio.create_task(remind())
    try:
        yield
    finally:
        reminder.cancel()
    say(f"{title}: done in {time.monotonic() - start:.0f} s")
