# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The rows of the table: which samples each is made of, and its target."""

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .runs import BenchError, Samples

# The guest posts one list of each length up to this.
LISTS = 32
KNOWN_LOOP = 1000
CLOCK_TOLERANCE = 0.02

NAMES = {"arbel": "Arbel", "ionic": "ionic", "hfi": "TrueScale", "cdma": "CDMA", "mlx5": "ConnectX"}


@dataclass(frozen=True)
class Figure:
    name: str
    divisor: float = 1
    # A count to which the driver's timers can only add, so the least sample is the true one.
    exact: bool = False


@dataclass(frozen=True)
class Row:
    group: str
    title: str
    run: str
    ours: Figure
    peer: Figure | None
    # For the ratio of the two, or for our own figure if it is `absolute`.
    target: float
    at_least: bool = False
    absolute: bool = False


@dataclass(frozen=True)
class Summary:
    median: float
    # Half the distance between the quartiles, as a part of the median.
    spread: float


@dataclass(frozen=True)
class Result:
    row: Row
    ours: Summary
    peer: Summary | None

    @property
    def ratio(self) -> float | None:
        return self.ours.median / self.peer.median if self.peer and self.peer.median else None

    @property
    def met(self) -> bool:
        limit = self.row.target
        if self.peer and not self.row.absolute:
            limit *= self.peer.median
        return self.ours.median >= limit if self.row.at_least else self.ours.median <= limit


def both(name: str, divisor: float = 1, *, exact: bool = False) -> tuple[Figure, Figure]:
    return Figure(f"weft.{name}", divisor, exact), Figure(f"peer.{name}", divisor, exact)


def accesses() -> Iterator[Row]:
    paths = [(family, side) for family in ("arbel", "ionic") for side in ("kernel", "user")]
    for family, side in [*paths, ("cdma", "user")]:
        for step, kind, divisor, most in (
            ("post_send", "writes", LISTS, 1),
            ("post_recv", "writes", LISTS, 1),
            ("post_send", "reads", LISTS, 0),
            ("poll", "reads", 1, 0),
        ):
            ours, peer = both(f"{side}.{step}.{kind}", divisor, exact=True)
            if family != "cdma" or step != "post_recv":
                yield Row(
                    "Register accesses for a list of 1 to 32",
                    f"{NAMES[family]}, {side} {step}: {kind}",
                    f"{family}-counts",
                    ours,
                    None if family == "cdma" else peer,
                    most,
                    absolute=True,
                )


def instructions(family: str, side: str, singly: float, in_lists: float = 0) -> Iterator[Row]:
    for step in ("post_send", "post_recv", "poll_send", "poll_recv"):
        for count, target in ((1, singly), (16, in_lists or singly)):
            title = f"{NAMES[family]}, {side} {step} of {count}"
            figures = both(f"{side}.{step}.{count}", count)
            yield Row("Instructions for each request", title, f"{family}-counts", *figures, target)


def traffic() -> Iterator[Row]:
    group = "Traffic"
    for title, name, target in (
        ("64 KiB writes", "write_bw", 2),
        ("64 KiB writes on 16 QPs", "write_bw_16", 2),
        ("2 KiB datagrams received", "datagram_flood", 1.5),
    ):
        yield Row(group, f"TrueScale, {title}: MiB/s", "hfi", *both(name), target, True)
    yield Row(group, "TrueScale, 8-byte send: µs", "hfi", *both("send_lat"), 0.4)
    yield Row(group, "Arbel, TCP over IPoIB: MiB/s", "ipoib", *both("tcp"), 1.1, True)


def ethernet() -> Iterator[Row]:
    group = "ionic's Ethernet"
    for streams, title in ((1, "TCP, 1 stream"), (8, "TCP, 8 streams")):
        name = f"tcp.{streams}"
        yield Row(group, f"{title}: MiB/s", "ethernet", *both(name), 1, True)
        yield Row(group, f"{title}: register writes a MiB", "ethernet", *both(f"{name}.writes"), 1)
        yield Row(group, f"{title}: interrupts a MiB", "ethernet", *both(f"{name}.interrupts"), 1)
    for name in ("transmit", "receive"):
        yield Row(group, f"Instructions to {name} a frame", "ethernet-counts", *both(name), 0.75)


def control_path() -> Iterator[Row]:
    group = "Objects and memory"
    title = "Arbel, region of 1 GiB in huge pages"
    yield Row(group, f"{title}: ms", "arbel", *both("user.huge_region.1", 1e6), 0.5)
    yield Row(group, f"{title}: entries", "arbel-counts", *both("entries"), 1 / 512)
    title = "TrueScale, region of 4 KiB: µs"
    yield Row(group, title, "hfi", *both("user.small_region.1", 1e3), 0.05)
    for family in ("arbel", "ionic", "hfi"):
        title = f"{NAMES[family]}, a QP's life"
        yield Row(group, f"{title}: µs", family, *both("user.qp_cycle.1", 1e3), 0.8)
        if family != "hfi":
            figures = both("user.qp_cycle.commands", exact=True)
            yield Row(group, f"{title}: commands", f"{family}-counts", *figures, 1)
    for family, target in (("arbel", 0.5), ("ionic", 1), ("hfi", 1)):
        yield Row(group, f"{NAMES[family]}, idle: MiB", family, *both("memory", 1024), target)


def scaling() -> Iterator[Row]:
    many, few = (Figure(f"weft.user.objects.{count}", 1e3 * count) for count in (10000, 1000))
    for family in ("arbel", "ionic", "hfi"):
        title = f"{NAMES[family]}, a QP and an MR: µs"
        yield Row("10,000 objects against 1,000", title, f"{family}-objects", many, few, 1.2)


def lab() -> Iterator[Row]:
    group = "The lab against Soft-RoCE"
    for family in ("arbel", "ionic", "mlx5"):
        run = f"{family}-lab"
        for title, name, divisor, target, at_least in (
            ("64 KiB writes: MiB/s", "write_bw", 1, 30, True),
            ("8-byte writes: 1000/s", "write_rate", 1e-3, 5, True),
            ("8-byte send: µs", "send_lat", 1, 0.5, False),
        ):
            figures = Figure(f"weft.{name}", divisor), Figure(f"weft.rxe.{name}", divisor)
            yield Row(group, f"{NAMES[family]}, {title}", run, *figures, target, at_least)

    group = "The lab and its host"
    for family, target in (("arbel", 0.25), ("ionic", 0.25), ("mlx5", 1 / 3)):
        title = f"{NAMES[family]}, 64 KiB writes against memcpy: MiB/s"
        figures = Figure("weft.write_bw"), Figure("host.memcpy")
        yield Row(group, title, f"{family}-lab", *figures, target, True)
    for title, figure, target in (
        ("Simulator with idle guests: % of a core", Figure("weft.idle", 0.01), 1),
        ("Empty script on two guests: s", Figure("host.empty_run"), 4.5),
        ("Eight guests up: s", Figure("host.eight_guests"), 13.8),
        ("A command by weft-lab on: s", Figure("host.on"), 0.5),
        ("Edit, rebuild and rerun the CMake example: s", Figure("host.edit"), 3),
    ):
        yield Row(group, title, "empty-lab", figure, None, target, absolute=True)
    figures = Figure("host.two_mlx5"), Figure("host.two_arbel")
    yield Row(group, "Two ConnectX guests up, against Arbel: s", "empty-lab", *figures, 1.5)
    figures = Figure("host.large_tree"), Figure("host.small_tree")
    yield Row(group, "Reading 100 of 100,000 files, against of 100: s", "empty-lab", *figures, 1.2)


ROWS = (
    *accesses(),
    *(row for family in ("arbel", "ionic") for row in instructions(family, "kernel", 0.75)),
    *instructions("hfi", "kernel", 0.7),
    *instructions("ionic", "user", 0.85),
    *(row for family in ("arbel", "hfi") for row in instructions(family, "user", 0.7, 0.5)),
    *traffic(),
    *ethernet(),
    *control_path(),
    *scaling(),
    *lab(),
)


def summarise(figure: Figure, samples: Samples) -> Summary:
    if not samples.get(figure.name):
        raise BenchError(f"the guest gave no sample of {figure.name}")
    values = [value / figure.divisor for value in samples[figure.name]]
    if figure.exact or len(values) == 1:
        return Summary(min(values), 0)
    low, median, high = statistics.quantiles(values, method="inclusive")
    return Summary(median, (high - low) / 2 / median if median else 0)


def check_clock(samples: Samples) -> None:
    for figure in both(f"user.loop.{KNOWN_LOOP}", KNOWN_LOOP):
        if figure.name in samples and abs(summarise(figure, samples).median - 1) > CLOCK_TOLERANCE:
            raise BenchError("the guest's clock does not count instructions")


def results(runs: Mapping[str, Samples]) -> list[Result]:
    """Return the rows of the runs that were made."""
    for samples in runs.values():
        check_clock(samples)
    return [
        Result(
            row, summarise(row.ours, samples), summarise(row.peer, samples) if row.peer else None
        )
        for row in ROWS
        if (samples := runs.get(row.run, {}))
    ]
