# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""How long a user of the lab waits. Every figure is in seconds, with a warm cache."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
LAB = CHECKOUT / "scripts/weft-lab"
NAME = f"bench-{os.getpid()}"

FOLDERS, FILES_IN_EACH = 1000, 100
LARGE_FILE_BYTES = 2 << 30


def seconds(*words: str | Path, cwd: Path) -> float:
    start = time.perf_counter()
    subprocess.run(words, cwd=cwd, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return time.perf_counter() - start


@contextmanager
def lab_up(guests: int, folder: Path, adapter: str = "arbel") -> Iterator[float]:
    took = seconds(LAB, "up", "--name", NAME, *("--node", adapter) * guests, cwd=folder)
    try:
        yield took
    finally:
        seconds(LAB, "down", "--name", NAME, cwd=folder)


def editing(folder: Path, rounds: int) -> Iterator[tuple[str, float]]:
    project = Path(shutil.copytree(CHECKOUT / "tools/lab/examples/cmake", folder / "project"))
    source, on = project / "transfer.c", (LAB, "on", "--name", NAME)
    seconds("cmake", "-B", "build", f"-DWEFT_LAB={LAB}", cwd=project)
    seconds("cmake", "--build", "build", cwd=project)
    with lab_up(2, project):
        for number in range(3 * rounds):
            yield "on", seconds(*on, "0", "true", cwd=project)
            source.write_text(f"{source.read_text()}int edit{number};\n")
            took = seconds("cmake", "--build", "build", cwd=project)
            yield (
                "edit",
                took + seconds(*on, "all", "./both-ends.sh", "build/transfer", cwd=project),
            )


def booting(folder: Path, rounds: int) -> Iterator[tuple[str, float]]:
    for tree, folders in (("small", 1), ("large", FOLDERS)):
        for number in range(folders):
            (folder / tree / str(number)).mkdir(parents=True)
            for name in range(FILES_IN_EACH):
                (folder / tree / f"{number}/{name}").write_text("text\n")
        (folder / tree / "read.sh").write_text("#!/bin/sh -e\ncat 0/*\nhead -c 4096 data\n")
        (folder / tree / "empty.sh").write_text("#!/bin/sh\n")
        with (folder / tree / "data").open("wb") as data:
            data.truncate(LARGE_FILE_BYTES * folders // FOLDERS)
    # This builds what is missing, which is no part of the figures.
    seconds(LAB, "run", "--node", "mlx5", "empty.sh", cwd=folder / "small")
    for _ in range(rounds):
        yield "empty_run", seconds(LAB, "run", "empty.sh", cwd=folder / "small")
        for tree in ("small", "large"):
            yield f"{tree}_tree", seconds(LAB, "run", "read.sh", cwd=folder / tree)
        with lab_up(8, folder / "small") as took:
            yield "eight_guests", took
        for adapter in ("arbel", "mlx5"):
            with lab_up(2, folder / "small", adapter) as took:
                yield f"two_{adapter}", took


def measure(rounds: int) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        yield from editing(Path(folder), rounds)
        yield from booting(Path(folder), rounds)
