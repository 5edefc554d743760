# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Weft's provider for InfiniHost III, on both drivers and against the stock provider."""

from harness import suite_tests
from providers import AS_BATCHES, COMMON, OWN, choice, pairing, rdma_core, selftests, ucx

TWO = "--node arbel --node arbel"

test_provider = suite_tests(
    selftests("arbel-quick", "--node arbel --cpus 1", [*OWN, "rdma/rereg"], full=False),
    selftests("arbel", "--node arbel --iommu", [*COMMON, *AS_BATCHES]),
    selftests("arbel-debian12", "--node sinai --distro debian12", [*OWN, "rdma/rereg"]),
    selftests("arbel-mthca", "--node arbel --in-tree", [*OWN, "rdma/transfer", "rdma/srq"]),
    pairing("arbel-traffic", f"{TWO} --in-tree-node 0", "ib_mthca,weft_arbel", "weft"),
    pairing("arbel-to-stock", TWO, "weft_arbel,weft_arbel", "weft,stock"),
    choice("arbel", "mthca"),
    rdma_core("arbel"),
    ucx("arbel"),
)
