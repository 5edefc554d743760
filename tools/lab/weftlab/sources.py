# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Snapshots of parts of the checkout."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from . import CHECKOUT


class Sources:
    """Files read once, so that an edit during a build cannot file it under the wrong key."""

    def __init__(self, *names: str, without: Iterable[str] = ()) -> None:
        omitted = {path for pattern in without for path in CHECKOUT.glob(pattern)}
        self._files = {
            path.relative_to(CHECKOUT): (path.stat().st_mode & 0o100, path.read_bytes())
            for name in names
            for path in sorted([CHECKOUT / name, *(CHECKOUT / name).rglob("[!.]*")])
            if path.is_file()
            and "__pycache__" not in path.parts
            and omitted.isdisjoint((path, *path.parents))
        }
        self.digest = hashlib.sha256(repr(self._files).encode()).hexdigest()

    def write(self, directory: Path) -> None:
        for name, (executable, content) in self._files.items():
            path = directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            path.chmod(0o755 if executable else 0o644)
