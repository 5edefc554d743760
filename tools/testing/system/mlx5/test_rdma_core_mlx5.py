# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rdma-core's own tests on ConnectX-5: the vendor-neutral ones, and those for mlx5."""

from harness import DISTROS, ON, Suite, suite_tests
from rdma_core import passing


class Passing(Suite):
    """The tests that are not among its cases must be skipped, for features that the model lacks."""

    def results(self):
        return [case for case in super().results() if case.skip is None]


NEUTRAL = passing("mlx5")
OWN = passing("mlx5", "rdma_core_own.txt")
FLOWS = ("eth", "ipv4", "ipv6", "tcp", "udp")
OPTIONS = "--package python3-scapy --timeout 1500"


def suites(kernel):
    name, options = f"rdma-core-mlx5{ON[kernel]}", f"{OPTIONS} --kernel {kernel}"
    yield Passing(name, f"{options} --node mlx5", "rdma_core.py", NEUTRAL, full=True)
    options += " --node mlx5-roce"
    yield Passing(f"{name}-own", options, "rdma_core.py --mlx5", OWN, full=True)


RAW = [
    *(f"test_flow.FlowTest.test_{kind}_spec_flow_traffic" for kind in FLOWS),
    "test_rss_traffic.RSSTrafficTest.test_rss_traffic",
]

test_rdma_core = suite_tests(
    Suite(
        "rdma-core-mlx5-raw", "--node mlx5-roce", f"rdma_core.py {' '.join(RAW)}", RAW, full=True
    ),
    *(suite for kernel in DISTROS for suite in suites(kernel)),
)
