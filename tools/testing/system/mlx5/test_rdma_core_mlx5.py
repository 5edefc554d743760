# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rdma-core's own tests on ConnectX-5: the vendor-neutral ones, and those for mlx5."""

from harness import Suite, suite_tests
from rdma_core import passing


class Passing(Suite):
    """The tests that are not among its cases must be skipped, for features that the model lacks."""

    def results(self):
        return [case for case in super().results() if case.skip is None]


NEUTRAL = [name for name in passing("mlx5") if not name.startswith("test_mlx5")]
OWN = [name for name in passing("mlx5") if name.startswith("test_mlx5")]
OPTIONS = "--node mlx5 --package python3-scapy --timeout 1500"

test_rdma_core = suite_tests(
    Passing("rdma-core-mlx5", OPTIONS, "rdma_core.py", NEUTRAL, full=True),
    Passing("rdma-core-mlx5-own", OPTIONS, "rdma_core.py --mlx5", OWN, full=True),
)
