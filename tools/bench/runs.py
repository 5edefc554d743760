# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Booting the lab with each side's driver in turn, and collecting the samples."""

import json
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import workflow
from .workflow import LAB

HERE = Path(__file__).resolve().parent

PAGE = 4096
GIB = 1 << 30
COPIED_MIB = 256

# By side and figure, such as "peer.write_bw".
Samples = dict[str, list[float]]


class BenchError(Exception):
    pass


@dataclass(frozen=True)
class Run:
    name: str
    # For `weft-lab run` and for guest/measure.sh, separated by spaces.
    options: str
    measurements: str
    # What the other side adds to the options, if there is one.
    peer: str | None = "--in-tree"

    @property
    def counted(self) -> bool:
        """Its figures do not depend on the host, so one boot of each side is enough."""
        return self.name.endswith("-counts")

    @property
    def repeated(self) -> bool:
        """Times vary from boot to boot. The crowds of objects take too long to make again."""
        return not self.counted and not self.name.endswith("-objects")


# The in-tree ionic_rdma needs this kernel, and four processors.
IONIC = "--node ionic --distro debian13-backports --cpus 4"
ETHERNET = "--ethernet-only --distro debian13-backports --cpus 1"
STOCK = "--in-tree --stock-provider"
COUNT = "--count-instructions"

RUNS = (
    Run(
        "arbel-counts",
        f"--node arbel --cpus 1 --memory 2G {COUNT}",
        "kernel_instructions user_instructions accesses qp_commands huge_region",
    ),
    Run(
        "ionic-counts",
        f"{IONIC} {COUNT}",
        "kernel_instructions user_instructions accesses qp_commands",
        STOCK,
    ),
    Run("hfi-counts", f"--node hfi-dual --cpus 1 {COUNT}", "kernel_instructions user_instructions"),
    Run("cdma-counts", "--node cdma --cpus 1", "accesses qp_commands", None),
    Run("arbel", "--node arbel --memory 2G", "qp_time huge_region memory"),
    Run("ionic", IONIC, "qp_time memory", STOCK),
    Run("hfi", "--node hfi-dual", "traffic many_qps datagram_flood qp_time small_region memory"),
    Run("ipoib", "--node arbel --node arbel --cpus 1 --package iperf3", "tcp"),
    Run("ethernet", f"--node ionic --node ionic {ETHERNET} --package iperf3", "ethernet_tcp"),
    Run("ethernet-counts", f"--node rxe,ionic {ETHERNET} {COUNT}", "frame_instructions"),
    *(
        Run(f"{family}-objects", f"--node {family} --cpus 1 --memory 2G", "objects", None)
        for family in ("arbel", "ionic", "hfi")
    ),
    Run("arbel-lab", "--node arbel,rxe", "traffic", None),
    Run("ionic-lab", "--node ionic,rxe", "traffic", None),
    Run("mlx5-lab", "--node mlx5,rxe", "traffic", None),
    Run("empty-lab", "--node arbel --node arbel", "idle", None),
)


def figures(output: str) -> Iterator[tuple[str, float]]:
    for name, value in re.findall(r"(?m)^\[node\d+\] (?:# )?figure (\S+) +(\S+)\s*$", output):
        yield name, float(value)


def translation_entries(record: Path) -> Iterator[tuple[str, float]]:
    """Yield the size of the page list of each region of 1 GiB that Arbel was given."""
    for line in record.read_text().splitlines():
        entry = json.loads(line)
        if entry.get("command") == "SW2HW_MPT" and entry["fields"]["length"] == GIB:
            yield "entries", GIB // PAGE >> entry["fields"]["log_pages"]


def lab(*words: str | Path) -> str:
    done = subprocess.run([LAB, "run", *words], capture_output=True, text=True, errors="replace")
    if done.returncode:
        ending = [line for line in done.stdout.splitlines() if "figure " not in line][-20:]
        raise BenchError("\n".join([*ending, done.stderr]))
    return done.stdout


def boot(run: Run, extra: str, logs: Path) -> Iterator[tuple[str, float]]:
    logs.mkdir(parents=True, exist_ok=True)
    options: list[str | Path] = [*f"{run.options} {extra} --selftests".split(), "--output", logs]
    record = logs / "commands"
    # The record costs time for each command, which would favour the side that sends fewer.
    if run.counted:
        options += ["--commands", record]
    output = lab(*options, HERE / "guest/measure.sh", *run.measurements.split())
    (logs / "output").write_text(output)
    yield from figures(output)
    if run.counted:
        yield from translation_entries(record)


def copy_rate() -> float:
    """Return the host's memcpy rate in MiB/s, between buffers that no cache holds."""
    source, target = (bytearray(b"x") * (COPIED_MIB << 20) for _ in range(2))
    start = time.perf_counter()
    memoryview(target)[:] = source
    return COPIED_MIB / (time.perf_counter() - start)


def measure(run: Run, rounds: int, logs: Path) -> Samples:
    samples: Samples = defaultdict(list)
    sides = {"weft": ""} | ({"peer": run.peer} if run.peer else {})
    for number in range(rounds if run.repeated else 1):
        for side, extra in sides.items():
            print(f"bench: {run.name}, {side}, boot {number + 1}", file=sys.stderr)
            for name, value in boot(run, extra, logs / side):
                samples[f"{side}.{name}"].append(value)
    if run.name == "empty-lab":
        try:
            for name, value in workflow.measure(rounds):
                samples[f"host.{name}"].append(value)
        except subprocess.CalledProcessError as error:
            raise BenchError(f"{error}\n{error.stderr.decode(errors='replace')}") from None
    elif run.name.endswith("-lab"):
        samples["host.memcpy"] = [copy_rate() for _ in range(rounds)]
    return dict(samples)
