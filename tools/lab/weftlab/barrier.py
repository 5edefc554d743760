# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A meeting point for the guests."""

import asyncio


class Barrier:
    """Unlike asyncio's, it counts each guest once, and says who it was that never came."""

    def __init__(self, parties: int) -> None:
        self._parties = parties
        self._waiting: dict[str, asyncio.Future[str | None]] = {}
        self._gone: str | None = None

    async def wait(self, name: str) -> str | None:
        """Return None once all have arrived, or else the name of a guest that never will."""
        if self._gone:
            return self._gone
        future: asyncio.Future[str | None] = asyncio.Future()
        self._waiting[name] = future
        if len(self._waiting) == self._parties:
            self._release(None)
        return await future

    def leave(self, name: str) -> None:
        self._gone = self._gone or name
        self._release(name)

    def _release(self, result: str | None) -> None:
        for future in self._waiting.values():
            if not future.done():
                future.set_result(result)
        self._waiting.clear()
