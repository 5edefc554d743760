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
# The stock provider refuses the oversized CQ by itself, with an errno that the test does not expect.
FAILURES = {"test_cq.CQTest.test_resize_cq"}


class BothDrivers(Suite):
    def check_run(self):
        """The rest are skipped, for features that the adapter or its stock provider lacks."""
        assert self.run.status == 0, self.run.ending
        assert list(self.reports) == ["node0", "node1"]
        for guest, report in self.reports.items():
            passed = {case.name for case in report.cases if case.ok and case.skip is None}
            assert report.planned == len(report.cases) == TOTAL, guest
            assert passed == set(PASSES), guest
            assert {case.name for case in report.cases if not case.ok} == FAILURES, guest


test_rdma_core = suite_tests(
    BothDrivers("rdma-core", "--node arbel --node arbel --in-tree-node 0", "rdma_core.py", PASSES)
)
