# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rdma-core's own tests, side by side on stock code (node 0) and on Weft (node 1)."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from harness import Suite, suite_tests

TOTAL = 181
# It expects EINVAL for a CQ that is too small for its entries, and ib_mthca gives ENOMEM.
RESIZE = "test_cq.CQTest.test_resize_cq"


@dataclass(frozen=True)
class SideBySide(Suite):
    """`cases` pass on both guests. Those named nowhere are skipped, for features that both lack."""

    # These pass with Weft alone.
    stock_fails: Collection[str] = ()
    stock_skips: Collection[str] = ()

    def outcomes(self, guest):
        """Return the names that passed and those that failed."""
        report = self.reports[guest]
        assert report.planned == len(report.cases) == TOTAL
        return (
            {case.name for case in report.cases if case.ok and case.skip is None},
            {case.name for case in report.cases if not case.ok},
        )

    def check_run(self):
        assert self.run.status == 0, self.run.ending
        assert self.outcomes("node0") == ({*self.cases}, {*self.stock_fails})
        assert self.outcomes("node1") == (
            {*self.cases, *self.stock_fails, *self.stock_skips},
            set(),
        )


def side_by_side(family, options="", **differences):
    lines = Path(__file__).with_name(f"rdma_core_{family}.txt").read_text().splitlines()
    return SideBySide(
        f"rdma-core-{family}",
        f"--node {family} --node {family} --in-tree-node 0 --timeout 1200 {options}",
        "rdma_core.py",
        [line for line in lines if not line.startswith("#")],
        full=True,
        **differences,
    )


test_rdma_core = suite_tests(
    side_by_side("arbel", stock_fails=[RESIZE]),
    side_by_side("ionic", "--stock-provider-node 0"),
)
