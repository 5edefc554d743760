# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The selftests pass, and skip only what is pinned here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pytest

import ktap
from harness import Suite

KVERBS = "kverbs/kverbs.sh"

# How many cases each program has.
PLANS = {
    "rdma/lifecycle": 25,
    "rdma/qp": 29,
    "rdma/transfer": 63,
    "rdma/memory": 18,
    "rdma/limits": 26,
    "rdma/wrap": 22,
    "rdma/errors": 51,
    "rdma/cq": 18,
    "rdma/srq": 11,
    "rdma/multicast": 3,
    "rdma/mmap": 4,
    "rdma/random": 4,
    KVERBS: 74,
    "arbel/abi": 24,
    "arbel/unbind": 1,
}

# weft_arbel resizes only the CQs of user programs, and unbinding has a boot of its own.
WEFT_SKIPS = {"resize_grow.rc_write", "resize_shrink.rc_write", "unbind_with_context_open"}

# ib_mthca has no inline data for kernel QPs.
MTHCA_SKIPS = {
    *(f"inline_data.{variant}" for variant in ("rc_send", "rc_write", "uc_send", "ud_send")),
    *(f"inline_too_long.{variant}" for variant in ("rc_send", "rc_write")),
}

RXE_SKIPS = {
    "local_route.ud_send",
    "device_qp_depth.rc_send",
    "device_qp_depth.rc_write",
    "device_srq_depth.rc_send",
    "opcode_not_advertised.rc_send",
}


@dataclass(frozen=True)
class Boot:
    suite: Suite
    # The names of the cases that are skipped. Every other case must pass.
    skips: Collection[str]

    def programs(self) -> dict[str, ktap.Case]:
        """The last guest's result for each program, whose log holds the program's own KTAP."""
        guests = self.suite.run.guests
        cases = self.suite.reports[guests[-1]].cases if guests else []
        return {case.name.partition(" on ")[0]: case for case in cases}

    def report(self, program: str) -> ktap.Report:
        found = self.programs().get(program)
        if not found:
            pytest.fail(f"{program} did not run\n{self.suite.run.ending}", pytrace=False)
        return ktap.parse(line[2:] for line in found.log.splitlines() if line.startswith("  "))


def boot(
    name: str,
    options: str,
    programs: Sequence[str] = tuple(PLANS),
    *,
    arguments: str = "",
    skips: Collection[str] = WEFT_SKIPS,
    full: bool = False,
) -> Boot:
    # Naming no program also shows that PLANS lacks none.
    chosen = "" if tuple(programs) == tuple(PLANS) else " ".join(programs)
    script = f"selftests.sh {arguments} {chosen}"
    suite = Suite(f"selftests-{name}", f"--selftests {options}", script, programs, full=full)
    return Boot(suite, skips)


def rdma(names: str) -> list[str]:
    return [f"rdma/{name}" for name in names.split()]


BOOTS = (
    boot("iommu", "--node arbel --iommu"),
    boot("debian12", "--node arbel --distro debian12"),
    boot("backports", "--node arbel --distro debian13-backports"),
    boot("sinai", "--node sinai"),
    boot(
        "unbind",
        "--node arbel --node arbel",
        ["arbel/unbind"],
        arguments="--disruptive",
        skips=(),
        full=True,
    ),
    boot("port2", "--node arbel", arguments="--port 2 --seed 2", full=True),
    # Drivers that we did not write show that the tests do not merely agree with ours.
    boot(
        "mthca",
        "--node arbel --in-tree",
        [*rdma("lifecycle qp transfer memory wrap errors cq srq multicast random"), KVERBS],
        skips=MTHCA_SKIPS,
        full=True,
    ),
    boot(
        "rxe",
        "--node rxe",
        [*rdma("lifecycle transfer memory limits wrap mmap random"), KVERBS],
        skips=RXE_SKIPS,
        full=True,
    ),
)


def parameter(run: Boot, *values: str) -> object:
    name = "-".join([run.suite.name, *values])
    return pytest.param(run, *values, id=name, marks=[pytest.mark.full] if run.suite.full else [])


@pytest.mark.parametrize(
    ("run", "program"), [parameter(run, program) for run in BOOTS for program in run.suite.cases]
)
def test_program(run: Boot, program: str) -> None:
    report = run.report(program)
    wrong = [
        case.log
        for case in report.cases
        if not case.ok or (case.skip is not None and case.name not in run.skips)
    ]
    if wrong:
        pytest.fail("\n".join([*wrong, f"logs: {run.suite.output}"]), pytrace=False)
    assert (report.planned, len(report.cases)) == (PLANS[program], PLANS[program])
    if all(case.skip is not None for case in report.cases):
        pytest.skip(report.cases[0].skip or "")


@pytest.mark.parametrize("run", [parameter(run) for run in BOOTS])
def test_boot(run: Boot) -> None:
    """No kernel warned, no model objected, and exactly the pinned cases were skipped."""
    if run.suite.run.status:
        pytest.fail(run.suite.run.ending, pytrace=False)
    assert list(run.programs()) == list(run.suite.cases)

    cases = [case for program in run.suite.cases for case in run.report(program).cases]
    assert sorted(case.name for case in cases if case.skip is not None) == sorted(run.skips)
