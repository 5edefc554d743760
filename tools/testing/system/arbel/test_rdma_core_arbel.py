# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Each of rdma-core's tests that passes with stock code passes with Weft."""

from harness import suite_tests
from rdma_core import sample, side_by_side

test_rdma_core = suite_tests(sample("arbel"), side_by_side("arbel"))
