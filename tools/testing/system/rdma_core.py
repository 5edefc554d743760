# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rdma-core's own tests, side by side on stock code (node 0) and on Weft (node 1)."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from harness import Suite, suite_tests

TOTAL = 181
# It expects EINVAL for a CQ that is too small for its entries, and ib_mthca gives ENOMEM.
RESIZE = "test_cq.CQTest.test_resize_cq"
# Their sender and receiver share a port, and ib_qib gives a port no copy of its own multicasts.
OWN_MULTICAST = [
    "test_rdmacm.CMTestCase.test_rdmacm_async_ex_multicast_traffic",
    "test_rdmacm.CMTestCase.test_rdmacm_async_multicast_traffic",
]
# The stock ionic provider has no ibv_wr_*() on UD, and refuses even empty creation flags.
EXTENDED = """
    test_qp.QPTest.test_create_rc_qp_ex_no_attr
    test_qp.QPTest.test_create_rc_qp_ex_with_attr
    test_qp.QPTest.test_create_ud_qp_ex_no_attr
    test_qp.QPTest.test_create_ud_qp_ex_with_attr
    test_qp.QPTest.test_modify_ud_qp
    test_qp.QPTest.test_query_rc_qp
    test_qp.QPTest.test_query_ud_qp
    test_qpex.QpExTestCase.test_full_rq_bad_flow
    test_qpex.QpExTestCase.test_post_receive_qp_state_bad_flow
    test_qpex.QpExTestCase.test_post_send_qp_state_bad_flow
    test_qpex.QpExTestCase.test_qp_ex_ud_send
    test_qpex.QpExTestCase.test_qp_ex_ud_send_imm
    test_qpex.QpExTestCase.test_qp_ex_ud_zero_size
    test_qpex.QpExTestCase.test_rq_with_larger_sgl_bad_flow
""".split()
# These draw QP attributes from the device's limits, and with ib_qib's draw one that it lacks.
DRAWN = [
    *(name for name in EXTENDED if name.startswith("test_qp.")),
    "test_qp.QPTest.test_create_uc_qp_ex_no_attr",
    "test_qp.QPTest.test_create_uc_qp_ex_with_attr",
    "test_qp.QPTest.test_query_uc_qp",
]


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
    side_by_side("ionic", "--stock-provider-node 0", stock_skips=EXTENDED),
    side_by_side("hfi", stock_fails=OWN_MULTICAST, stock_skips=DRAWN),
)
