# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Weft's provider for TrueScale, with the stock one removed from the guests."""

from harness import suite_tests
from providers import OWN, choice, rdma_core, selftests

test_provider = suite_tests(
    selftests("hfi-quick", "--node hfi --cpus 1", OWN, full=False),
    choice("hfi", "ipathverbs"),
    rdma_core("hfi"),
)
