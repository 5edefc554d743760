# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The selftests pass, and skip only what is pinned here."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pytest

import ktap
from harness import Suite, command

KVERBS = "kverbs/kverbs.sh"

# How many cases each program has. Those of the ionic provider are in test_provider.py.
COMMON = {
    "rdma/lifecycle": 34,
    "rdma/qp": 35,
    "rdma/transfer": 81,
    "rdma/memory": 18,
    "rdma/limits": 26,
    "rdma/wrap": 22,
    "rdma/errors": 51,
    "rdma/cq": 25,
    "rdma/srq": 11,
    "rdma/multicast": 3,
    "rdma/mmap": 4,
    "rdma/random": 4,
    "rdma/roce": 38,
    "rdma/windows": 68,
    "rdma/invalidate": 20,
    KVERBS: 133,
}
ARBEL = {"arbel/abi": 27, "arbel/unbind": 1}
HFI = {"hfi/verbs": 26, "hfi/unbind": 1}
IONIC = {"ionic/abi": 29, "ionic/cmb": 8, "ionic/verbs": 4, "ionic/large": 1, "ionic/unbind": 1}
# test_cdma_user.py runs these.
CDMA_LIBRARIES = {"cdma/provider": 9, "cdma/library": 9, "cdma/queues": 16}
PLANS = COMMON | ARBEL | CDMA_LIBRARIES | HFI | IONIC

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

ARBEL_SKIPS: Skips = {
    "rdma/transfer": {"the device takes a length of zero for 2 GiB": 4},
    "rdma/roce": {"the port is not RoCE": 38},
    "rdma/windows": {"the device has no memory windows": 33, NO_TYPE_2: 35},
    "rdma/invalidate": {NO_TYPE_2: 20},
    KVERBS: {NO_FAST_REGISTRATION: 33, NO_KERNEL_RESIZE: 2},
    "arbel/unbind": {"takes the device from its users; needs --disruptive": 1},
}

MTHCA_SKIPS: Skips = {
    **ARBEL_SKIPS,
    KVERBS: {
        NO_FAST_REGISTRATION: 33,
        "the driver has no inline data for kernel QPs": 6,
        "the driver takes a length of zero for 2 GiB": 4,
    },
}

NO_INLINE = "the device has no inline data on this transport"

HFI_SKIPS: Skips = {
    "rdma/transfer": {NO_INLINE: 11},
    "rdma/limits": {NO_INLINE: 5},
    "rdma/roce": ARBEL_SKIPS["rdma/roce"],
    "rdma/windows": ARBEL_SKIPS["rdma/windows"],
    "rdma/invalidate": ARBEL_SKIPS["rdma/invalidate"],
    KVERBS: {"the device has no inline data": 6, NO_KERNEL_RESIZE: 2, HAS_INVALIDATION: 1},
}

# Given a receive for a QP that has an SRQ, the stock provider crashes without calling the driver.
IPATHVERBS_FAULTS = ("qp_takes_no_receives_of_its_own.rc_send",)

# The type of queue pair that is missing is UC.
IONIC_SKIPS: Skips = {
    "rdma/lifecycle": {NO_TYPE: 7, NO_SRQ: 1},
    "rdma/qp": {NO_TYPE: 10, "the device has no path migration": 2},
    "rdma/transfer": {NO_TYPE: 21, NO_LOCAL_ROUTE: 1},
    "rdma/limits": {NO_TYPE: 4, NO_SRQ: 2},
    "rdma/wrap": {NO_TYPE: 4, NO_SRQ: 1},
    "rdma/errors": {NO_TYPE: 4},
    "rdma/cq": {NO_TYPE: 2, "the device cannot change the size of a CQ": 5},
    "rdma/srq": {NO_SRQ: 11},
    "rdma/multicast": {"the device has no multicast": 3},
    "rdma/random": {NO_TYPE: 1},
    KVERBS: {NO_TYPE: 10, NO_SRQ: 7, NO_KERNEL_RESIZE: 2, HAS_INVALIDATION: 1},
    "ionic/cmb": {"the device has controller memory": 1},
}

IONIC_V1_SKIPS: Skips = {
    **IONIC_SKIPS,
    "ionic/abi": {"the device has one pipe": 1},
    "ionic/cmb": {"the device has no controller memory": 6},
}

RXE_SKIPS: Skips = {
    "rdma/transfer": {NO_LOCAL_ROUTE: 1},
    "rdma/limits": {"a queue of 1048576 requests would take too much memory": 3},
    KVERBS: {HAS_INVALIDATION: 1, "the device's page lists are too short": 1},
}

# Soft-RoCE reports a local request that fails as flushed.
RXE_FAULTS = ("registering_a_valid_region_fails.rc_write",)


def without_resize_call(skips: Skips) -> Skips:
    """Linux 7.3 gives another reason for the same two cases."""
    reasons = dict(skips[KVERBS])
    reasons[NO_RESIZE_CALL] = reasons.pop(NO_KERNEL_RESIZE)
    return {**skips, KVERBS: reasons}


@dataclass(frozen=True)
class Boot:
    suite: Suite
    skips: Skips
    # The cases that a driver or provider other than ours is known to fail.
    faults: Collection[str]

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
    programs: Iterable[str],
    skips: Skips,
    *,
    arguments: str = "",
    faults: Collection[str] = (),
    full: bool = True,
) -> Boot:
    chosen = list(programs)
    script = f"selftests.sh {arguments} {' '.join(chosen)}"
    # A crowded host takes four times as long as an idle one.
    options += " --timeout 1500"
    suite = Suite(f"selftests-{name}", f"--selftests {options}", script, chosen, full=full)
    return Boot(suite, skips, faults)


def arbel(name: str, options: str, skips: Skips = ARBEL_SKIPS, **more: Any) -> Boot:
    return boot(name, options, COMMON | ARBEL, skips, **more)


def ionic(name: str, options: str, skips: Skips) -> Boot:
    return boot(name, options, COMMON | IONIC, skips, arguments="--disruptive")


def hfi(name: str, options: str, arguments: str, skips: Skips = HFI_SKIPS) -> Boot:
    """The subnet manager has the first adapter, so the second can be unbound."""
    return boot(
        f"hfi-{name}",
        f"--node hfi,hfi-dual {options}",
        COMMON | HFI,
        skips,
        arguments=f"--device qib1 --disruptive {arguments}",
        faults=IPATHVERBS_FAULTS,
    )


def rdma(names: str) -> list[str]:
    return [f"rdma/{name}" for name in names.split()]


def quick(own: Mapping[str, int]) -> list[str]:
    """Leave out the programs whose point is the amount that they do."""
    return [name for name in COMMON | own if name not in (*rdma("wrap random"), "ionic/large")]


ACROSS_THE_SWITCH = "--port 1 --far-port 2"

BOOTS = (
    boot("quick", "--node arbel --iommu", quick(ARBEL), ARBEL_SKIPS, full=False),
    arbel("iommu", "--node arbel --iommu"),
    arbel("debian12", "--node arbel --distro debian12"),
    arbel(
        "backports", "--node arbel --distro debian13-backports", without_resize_call(ARBEL_SKIPS)
    ),
    arbel("sinai", "--node sinai"),
    arbel("port2", "--node arbel", arguments="--port 2 --seed 2"),
    boot("unbind", "--node arbel --node arbel", ["arbel/unbind"], {}, arguments="--disruptive"),
    boot(
        "ionic-quick",
        "--node ionic",
        quick(IONIC),
        IONIC_SKIPS,
        arguments="--disruptive",
        full=False,
    ),
    ionic("ionic", "--node ionic", IONIC_SKIPS),
    # To save boots, each of these varies several things at once.
    ionic(
        "ionic-v1-debian12-one-cpu", "--node ionic-v1 --distro debian12 --cpus 1", IONIC_V1_SKIPS
    ),
    boot(
        "ionic-iommu-backports-ipv6",
        "--node ionic --iommu --distro debian13-backports",
        # The emulated IOMMU takes so long over a million pages that the kernel reports a lockup.
        [name for name in COMMON | IONIC if name != "ionic/large"],
        without_resize_call(IONIC_SKIPS),
        arguments="--disruptive --address 2001:db8:19::1 --seed 2",
    ),
    # Bounce buffers show a missing sync. They are of no use to programs, which cannot make one.
    boot(
        "ionic-swiotlb",
        "--node ionic --kernel-arg swiotlb=force --kernel-arg ib_core.force_mr=1",
        [KVERBS],
        IONIC_SKIPS,
    ),
    # In loopback weft_hfi's packets never reach the chip.
    boot(
        "hfi-quick",
        "--node hfi-dual",
        [*rdma("transfer errors"), "hfi/verbs"],
        HFI_SKIPS,
        arguments=ACROSS_THE_SWITCH,
        full=False,
    ),
    hfi("iommu", "--iommu", ACROSS_THE_SWITCH),
    hfi("debian12-loopback", "--distro debian12", "--seed 2"),
    hfi(
        "backports",
        "--distro debian13-backports",
        "--port 2 --far-port 1 --seed 3",
        without_resize_call(HFI_SKIPS),
    ),
    # Drivers that we did not write show that the tests do not merely agree with ours.
    boot(
        "mthca",
        "--node arbel --in-tree",
        [*rdma("lifecycle qp transfer memory wrap errors cq srq multicast random"), KVERBS],
        MTHCA_SKIPS,
    ),
    boot(
        "rxe",
        "--node rxe",
        [*rdma("lifecycle transfer memory limits wrap mmap random roce"), KVERBS],
        RXE_SKIPS,
        faults=RXE_FAULTS,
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
    wrong = [case.log for case in report.cases if case.ok == (case.name in run.faults)]
    if wrong:
        pytest.fail("\n".join([*wrong, f"logs: {run.suite.output}"]), pytrace=False)
    assert (report.planned, len(report.cases)) == (PLANS[program], PLANS[program])
    skipped = Counter(case.skip for case in report.cases if case.skip is not None)
    assert skipped == run.skips.get(program, {})
    if all(case.skip is not None for case in report.cases):
        pytest.skip(report.cases[0].skip or "")


@pytest.mark.parametrize("run", [parameter(run) for run in BOOTS])
def test_boot(run: Boot) -> None:
    """No kernel warned, no model objected, and exactly the chosen programs ran."""
    ended = run.suite.run
    complained = re.search(" warned|violation:| died:|timeout:|failed with status", ended.stderr)
    if ended.status != bool(run.faults) or complained:
        pytest.fail(ended.ending, pytrace=False)
    assert list(run.programs()) == list(run.suite.cases)


def test_every_program_is_pinned() -> None:
    listed = command("make", "-s", "-C", "tools/testing/selftests", "list").stdout.split()
    elsewhere = ("ionic/provider", "cdma/abi_")
    elsewhere += ("hfi/library", "hfi/contexts", "hfi/sdma", "hfi/removal")
    assert [name for name in listed if not name.startswith(elsewhere)] == list(PLANS)
