# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Build results, kept outside the checkout and shared by concurrent runs.

An entry is a directory named for a digest of its inputs. It appears by rename, so it is whole or
absent, and never changes afterwards; only ccache, which does its own locking, goes on writing to
its entries. Each entry has two locks: NAME.build admits one builder, and NAME.use is held shared by
everyone who needs the entry, which keeps the pruner away.
"""

import asyncio
import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from .ui import step

KEEP_SECONDS = 30 * 24 * 3600
KEEP_OF_A_KIND = 8
# Checkouts that share the cache each have entries of every kind, and must not evict one another's.
KEEP_ALL_SECONDS = 24 * 3600
LOCK_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Entry:
    path: Path
    # A root that is built again may hold newer packages under the same name. Its new birth
    # time changes the key of everything derived from it.
    born: int


# Fills the directory that it is given, and writes to the log.
Builder = Callable[[Path, Path], Awaitable[None]]


def _try_lock(file: IO[bytes], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


async def _lock(file: IO[bytes], mode: int) -> None:
    # A blocking flock() in a thread could not be cancelled by Ctrl-C.
    while not _try_lock(file, mode):
        await asyncio.sleep(LOCK_POLL_SECONDS)


class Cache:
    def __init__(self) -> None:
        base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.path = Path(os.environ.get("WEFT_CACHE") or base / "weft-lab").resolve()
        self._runs = self.path / "runs"
        self._entries = self.path / "entries"
        self._locks = self.path / "locks"
        self._held: list[IO[bytes]] = []
        for directory in (self._runs, self._entries, self._locks):
            directory.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for use in self._held:
            use.close()

    async def get(self, kind: str, inputs: object, title: str, build: Builder) -> Entry:
        """Return the entry for these inputs, built if need be, and hold it against pruning."""
        name = f"{kind}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}"
        path = self._entries / name
        use = (self._locks / f"{name}.use").open("ab")
        self._held.append(use)
        await _lock(use, fcntl.LOCK_SH)
        os.utime(use.fileno())
        if not path.exists():
            with step(title), (self._locks / f"{name}.build").open("ab") as builder:
                await _lock(builder, fcntl.LOCK_EX)
                if not path.exists():
                    await self._build(path, build)
            await asyncio.to_thread(self.prune)
        return Entry(path, path.stat().st_mtime_ns)

    def new_run(self) -> Path:
        """Return a directory for the logs of a run."""
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=self._runs))

    def hold_across_exec(self) -> None:
        for use in self._held:
            os.set_inheritable(use.fileno(), True)

    async def _build(self, path: Path, build: Builder) -> None:
        draft, log = path.with_suffix(".draft"), path.with_suffix(".log")
        shutil.rmtree(draft, ignore_errors=True)
        log.unlink(missing_ok=True)
        draft.mkdir()
        try:
            await build(draft, log)
            draft.rename(path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def prune(self) -> None:
        """Remove what has lain unused for long, which is sooner for all but a few of each kind."""
        now = time.time()
        oldest = now - KEEP_SECONDS
        kinds = defaultdict(list)
        for name in {path.stem for path in self._entries.iterdir()}:
            use = self._locks / f"{name}.use"
            kinds[name.rpartition("-")[0]].append((use.stat().st_mtime, name))
        for entries in kinds.values():
            for rank, (used, name) in enumerate(sorted(entries, reverse=True)):
                if used < (oldest if rank < KEEP_OF_A_KIND else now - KEEP_ALL_SECONDS):
                    self._remove(name)
        for run in self._runs.iterdir():
            if run.name < time.strftime("%Y%m%d", time.localtime(oldest)):
                shutil.rmtree(run, ignore_errors=True)

    def _remove(self, name: str) -> None:
        path = self._entries / name
        draft = path.with_suffix(".draft")
        with (self._locks / f"{name}.use").open("ab") as use:
            if not _try_lock(use, fcntl.LOCK_EX):
                return
            shutil.rmtree(draft, ignore_errors=True)
            if path.exists():
                # If the removal is cut short, what is left must not pass for an entry.
                shutil.rmtree(path.rename(draft), ignore_errors=True)
            path.with_suffix(".log").unlink(missing_ok=True)
