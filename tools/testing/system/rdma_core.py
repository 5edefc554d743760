# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Boots that run rdma-core's own tests, side by side on stock code (node 0) and Weft (node 1)."""

from collections.abc import Collection
from dataclasses import dataclass

import excuses
from harness import SYSTEM, Suite

TOTAL = 181


@dataclass(frozen=True)
class SideBySide(Suite):
    """`cases` pass on both guests. Those named nowhere are skipped, for features that both lack."""

    # These pass with Weft alone, as do those that a known issue fails.
    stock_skips: Collection[str] = ()

    def results(self):
        """The skips are pinned by what passes."""
        return [case for case in super().results() if case.skip is None]

    def outcomes(self, guest):
        """Return the names that passed and those that failed."""
        report = self.reports[guest]
        assert report.planned == len(report.cases) == TOTAL
        return (
            {case.name for case in report.cases if case.ok and case.skip is None},
            {case.name for case in report.cases if not case.ok},
        )

    def check_run(self):
        self.check_lab()
        assert not excuses.unexpected(self.name, self.results())
        passed, failed = self.outcomes("node0")
        assert passed == {*self.cases}
        assert self.outcomes("node1") == ({*self.cases, *failed, *self.stock_skips}, set())


def passing(family, listing="rdma_core.txt"):
    """Return the names of the tests that pass with the family's stock code, or in another list."""
    lines = (SYSTEM / family / listing).read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def side_by_side(family, options="", stock_skips=()):
    return SideBySide(
        f"rdma-core-{family}",
        f"--node {family} --node {family} --in-tree-node 0 --timeout 1200 {options}",
        "rdma_core.py",
        passing(family),
        full=True,
        stock_skips=stock_skips,
    )


def sample(family):
    """Every tenth of them, with Weft alone."""
    chosen = passing(family)[::10]
    script = " ".join(["rdma_core.py", *chosen])
    return Suite(f"rdma-core-sample-{family}", f"--node {family}", script, chosen)
