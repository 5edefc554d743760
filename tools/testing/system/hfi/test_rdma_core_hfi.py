# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Each of rdma-core's tests that passes with stock code passes with Weft."""

from harness import suite_tests
from rdma_core import sample, side_by_side

# These draw QP attributes from the device's limits, and with ib_qib's draw one that it lacks.
DRAWN = """
    test_qp.QPTest.test_create_rc_qp_ex_no_attr
    test_qp.QPTest.test_create_rc_qp_ex_with_attr
    test_qp.QPTest.test_create_uc_qp_ex_no_attr
    test_qp.QPTest.test_create_uc_qp_ex_with_attr
    test_qp.QPTest.test_create_ud_qp_ex_no_attr
    test_qp.QPTest.test_create_ud_qp_ex_with_attr
    test_qp.QPTest.test_modify_ud_qp
    test_qp.QPTest.test_query_rc_qp
    test_qp.QPTest.test_query_uc_qp
    test_qp.QPTest.test_query_ud_qp
""".split()

test_rdma_core = suite_tests(sample("hfi"), side_by_side("hfi", stock_skips=DRAWN))
