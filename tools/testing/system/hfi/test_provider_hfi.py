# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Weft's provider for TrueScale, on both drivers and against the stock provider."""

from harness import suite_tests
from providers import AS_BATCHES, COMMON, OWN, choice, pairing, rdma_core, selftests, ucx

TWO = "--node hfi --node hfi"

test_provider = suite_tests(
    selftests("hfi-quick", "--node hfi --cpus 1", OWN, full=False),
    selftests("hfi", "--node hfi-dual --iommu", [*COMMON, *AS_BATCHES]),
    selftests("hfi-debian12", "--node hfi-dual --distro debian12", OWN),
    # ib_qib is node 1, as in test_traffic_hfi.py.
    pairing("hfi-traffic", f"{TWO} --in-tree-node 1", "weft_hfi,ib_qib", "weft"),
    pairing("hfi-to-stock", TWO, "weft_hfi,weft_hfi", "weft,stock"),
    choice("hfi", "ipathverbs"),
    rdma_core("hfi"),
    ucx("hfi"),
)
