# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The common faults take effect on ConnectX-5, and Linux's drivers get over them."""

from harness import Suite, suite_tests

FAULTS = "link refuse delay flood wild fatal room remove".split()

test_faults = suite_tests(
    Suite(
        "faults-mlx5",
        "--node mlx5 --node mlx5 --cpus 1 --iommu",
        " ".join(["mlx5_faults.sh", *FAULTS]),
        [*FAULTS, *(f"traffic_after_{fault}" for fault in FAULTS)],
        full=True,
    )
)
