# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Weft's provider for InfiniHost III, with the stock one removed from the guests."""

from harness import suite_tests
from providers import OWN, choice, pairing, rdma_core, selftests

TWO = "--node arbel --node arbel"

test_provider = suite_tests(
    selftests("arbel-quick", "--node arbel --cpus 1", [*OWN, "rdma/rereg"], full=False),
    pairing("arbel-traffic", f"{TWO} --in-tree-node 0", "ib_mthca,weft_arbel", "weft"),
    choice("arbel", "mthca"),
    rdma_core("arbel"),
)
