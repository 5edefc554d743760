# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What a run leaves behind: the folder of its logs, and its last words."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import LabError, junit, verdict
from .cache import Cache
from .plan import Plan
from .session import Session
from .simulator import LAST_PACKETS, LOG

GUEST_FILE = re.compile(r"(node\d+|ipxe)\.((console|output|qemu)\.log|state\.txt)")
GUEST_FOLDER = re.compile(r"node\d+")


def _clear(plan: Plan, folder: Path) -> None:
    """Remove what an earlier run left, and nothing else."""
    paths = list(folder.iterdir())
    earlier = [path for path in paths if path.name in (LOG, LAST_PACKETS, verdict.FILE)]
    earlier += [path for path in paths if GUEST_FILE.fullmatch(path.name)]
    kept = [
        path
        for path in paths
        if GUEST_FOLDER.fullmatch(path.name) and path.with_suffix(".console.log") in earlier
    ]
    for path in (folder / node.name for node in plan.nodes):
        if path not in kept and path.exists() and (path.is_file() or any(path.iterdir())):
            raise LabError(f"{path} is not from an earlier run; move it, or use another --output")
    for path in kept:
        if any(needed.is_relative_to(path) for needed in plan.inputs):
            raise LabError(f"this run uses {path}, which it would delete; use another --output")
    for path in kept:
        shutil.rmtree(path)
    for path in earlier:
        path.unlink()


@contextmanager
def folder(cache: Cache, plan: Plan) -> Iterator[Path]:
    """A path that cannot be written is better found before the builds than after them."""
    logs = plan.output or cache.new_run()
    logs.mkdir(parents=True, exist_ok=True)
    lock = os.open(logs, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LabError(f"another lab is writing to {logs}; use another --output") from None
        _clear(plan, logs)
        for record in filter(None, (plan.pcap, plan.commands, plan.junit)):
            record.write_bytes(b"")
        yield logs
    finally:
        os.close(lock)


def write_junit(plan: Plan, found: verdict.Verdict, logs: Path, finished: set[str]) -> None:
    if not plan.junit:
        return
    paths = {node.name: logs / f"{node.name}.output.log" for node in plan.nodes}
    outputs = {
        name: path.read_text(errors="replace") if path.exists() else ""
        for name, path in paths.items()
    }
    junit.write(plan.junit, found, outputs, outputs.keys() - finished)


def conclude(plan: Plan, session: Session, logs: Path) -> list[str]:
    """Write the verdict's files, and return the lines that tell it."""
    found = session.verdict
    found.save(logs)
    write_junit(plan, found, logs, session.finished)
    lines = [
        f"{name} sent {moved['sent']:,} and received {moved['received']:,} bytes by RDMA"
        for name, moved in found.traffic.items()
    ]
    lines += found.excuses()
    lines += [f"the script on {guest} returned {status}" for guest, status in found.scripts.items()]
    lines += found.problems
    if not session.status:
        (logs / LAST_PACKETS).unlink(missing_ok=True)
    if session.status or found.crashes:
        for title, pattern in (
            ("console log", "*.console.log"),
            ("model log", LOG),
            ("processes, stacks and QPs", "*.state.txt"),
            ("last packets", LAST_PACKETS),
        ):
            lines += [f"{title}: {path}" for path in sorted(logs.glob(pattern))]
    elif not plan.output:
        shutil.rmtree(logs)
    return lines
