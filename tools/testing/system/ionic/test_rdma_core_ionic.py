# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Each of rdma-core's tests that passes with stock code passes with Weft."""

from harness import suite_tests
from rdma_core import sample, side_by_side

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

test_rdma_core = suite_tests(
    sample("ionic"), side_by_side("ionic", "--stock-provider-node 0", EXTENDED)
)
