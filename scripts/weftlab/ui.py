# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the lab itself says. It goes to stderr, because stdout belongs to the guests."""

import asyncio
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

REMINDER_SECONDS = 20


def say(text: str) -> None:
    print(f"weft-lab: {text}", file=sys.stderr, flush=True)


@contextmanager
def step(title: str) -> Iterator[None]:
    """Announce a slow step, and keep showing that it is alive."""
    loop = asyncio.get_running_loop()
    start = time.monotonic()

    def remind() -> None:
        nonlocal timer
        say(f"{title} ... {time.monotonic() - start:.0f} s")
        timer = loop.call_later(REMINDER_SECONDS, remind)

    say(f"{title} ...")
    timer = loop.call_later(REMINDER_SECONDS, remind)
    try:
        yield
    finally:
        timer.cancel()
    say(f"{title}: done in {time.monotonic() - start:.0f} s")
