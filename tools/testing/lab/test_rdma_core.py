# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rdma-core's own tests, side by side on ib_mthca (node 0) and weft_arbel (node 1)."""

from pathlib import Path

from harness import Suite, suite_tests

PASSES = [
    line
    for line in Path(__file__).with_name("rdma_core_passes.txt").read_text().splitlines()
    if not line.startswith("#")
]
TOTAL = 181
# It expects EINVAL for a CQ that is too small for its entries, and ib_mthca gives ENOMEM.
RESIZE = "test_cq.CQTest.test_resize_cq"


class BothDrivers(Suite):
    def outcomes(self, guest):
        """Return the names that passed and those that failed."""
        report = self.reports[guest]
        assert report.planned == len(report.cases) == TOTAL
        return (
            {case.name for case in report.cases if case.ok and case.skip is None},
            {case.name for case in report.cases if not case.ok},
        )

    def check_run(self):
        """The rest are skipped, for features that the adapter or its stock provider lacks."""
        assert self.run.status == 0, self.run.ending
        assert self.outcomes("node0") == ({*PASSES}, {RESIZE})
        assert self.outcomes("node1") == ({*PASSES, RESIZE}, set())


test_rdma_core = suite_tests(
    BothDrivers("rdma-core", "--node arbel --node arbel --in-tree-node 0", "rdma_core.py", PASSES)
)
