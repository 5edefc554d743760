# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Boots that run the selftests, which must pass and skip only what is pinned."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pytest

import excuses
from harness import Suite, command
from weftlab import ktap

KVERBS = "kverbs/kverbs.sh"

# How many cases each program has.
COMMON = {
    "rdma/lifecycle": 34,
    "rdma/qp": 35,
    "rdma/attributes": 9,
    "rdma/transfer": 81,
    "rdma/memory": 18,
    "rdma/limits": 26,
    "rdma/wrap": 22,
    "rdma/errors": 53,
    "rdma/cq": 28,
    "rdma/srq": 11,
    "rdma/multicast": 3,
    "rdma/mmap": 4,
    "rdma/random": 4,
    "rdma/roce": 38,
    "rdma/windows": 70,
    "rdma/invalidate": 20,
    KVERBS: 136,
}

# For each program, how many cases are skipped for each reason. Every other case must pass.
Skips = Mapping[str, Mapping[str, int]]

NO_TYPE = "the device has no queue pairs of this type"
NO_SRQ = "the device has no shared receive queues"
NO_TYPE_2 = "the device has no memory windows of type 2"
NO_FAST_REGISTRATION = "the device has no fast registration"
NO_KERNEL_RESIZE = "the driver cannot resize a kernel CQ"
NO_RESIZE_CALL = "this kernel has no ib_resize_cq()"
HAS_INVALIDATION = "the device advertises invalidation"
NO_LOCAL_ROUTE = "RoCE has no local routes"

# What a device without these features skips.
NO_ROCE: Skips = {"rdma/roce": {"the port is not RoCE": 38}}
NO_WINDOWS: Skips = {
    "rdma/windows": {"the device has no memory windows": 34, NO_TYPE_2: 36},
    "rdma/invalidate": {NO_TYPE_2: 20},
}


def without_resize_call(skips: Skips) -> Skips:
    """Linux 7.3 gives another reason for the same two cases."""
    reasons = dict(skips[KVERBS])
    reasons[NO_RESIZE_CALL] = reasons.pop(NO_KERNEL_RESIZE)
    return {**skips, KVERBS: reasons}


def rdma(names: str) -> list[str]:
    return [f"rdma/{name}" for name in names.split()]


def listed(*prefixes: str) -> list[str]:
    """Return the programs with such names that the selftests' Makefile has."""
    names = command("make", "-s", "-C", "tools/testing/selftests", "list").stdout.split()
    return [name for name in names if name.startswith(prefixes)]


def quick(programs: Iterable[str]) -> list[str]:
    """Leave out the programs whose point is the amount that they do."""
    return [name for name in programs if name not in rdma("wrap random")]


@dataclass(frozen=True)
class Boot(Suite):
    """Its cases are programs, each with a report of its own. They run on the last guest."""

    plans: Mapping[str, int] = field(default_factory=dict)
    reasons: Skips = field(default_factory=dict)

    def programs(self) -> dict[str, ktap.Report]:
        cases = self.reports[self.run.guests[-1]].cases if self.run.guests else []
        return {
            case.name.partition(" on ")[0]: ktap.parse(
                line[2:] for line in case.log.splitlines() if line.startswith("  ")
            )
            for case in cases
        }

    def results(self) -> list[ktap.Case]:
        return [case for report in self.programs().values() for case in report.cases]

    def check_case(self, name: str) -> None:
        if not (report := self.programs().get(name)):
            pytest.fail(f"{name} did not run\n{self.run.ending}", pytrace=False)
        if wrong := excuses.unexpected(self.name, report.cases):
            pytest.fail(f"{wrong}\nlogs: {self.output}", pytrace=False)
        assert (report.planned, len(report.cases)) == (self.plans[name], self.plans[name])
        skipped = Counter(case.skip for case in report.cases if case.skip is not None)
        assert skipped == self.reasons.get(name, {})
        if all(case.skip is not None for case in report.cases):
            pytest.skip(report.cases[0].skip or "")

    def check_run(self) -> None:
        self.check_lab()
        assert list(self.programs()) == list(self.cases)


@dataclass(frozen=True)
class Selftests:
    """A family's own programs with their numbers of cases, and what it skips."""

    own: Mapping[str, int]
    skips: Skips

    @property
    def programs(self) -> list[str]:
        return [*COMMON, *self.own]

    def boot(
        self,
        name: str,
        options: str,
        arguments: str = "",
        *,
        programs: Iterable[str] | None = None,
        skips: Skips | None = None,
        full: bool = True,
    ) -> Boot:
        chosen = list(programs or self.programs)
        return Boot(
            f"selftests-{name}",
            # A crowded host takes four times as long as an idle one.
            f"--selftests {options} --timeout 1500",
            f"selftests.sh {arguments} {' '.join(chosen)}",
            chosen,
            full=full,
            plans=COMMON | self.own,
            reasons=self.skips if skips is None else skips,
        )
