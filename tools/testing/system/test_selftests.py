# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The selftests pass on Soft-RoCE, which shows that they do not merely agree with our drivers."""

from harness import suite_tests
from kselftest import COMMON, HAS_INVALIDATION, KVERBS, NO_LOCAL_ROUTE, Selftests, listed, rdma

SKIPS = {
    "rdma/transfer": {NO_LOCAL_ROUTE: 1},
    "rdma/limits": {"a queue of 1048576 requests would take too much memory": 3},
    KVERBS: {HAS_INVALIDATION: 1, "the device's page lists are too short": 1},
}

test_selftests = suite_tests(
    Selftests({}, SKIPS).boot(
        "rxe",
        "--node rxe",
        programs=[*rdma("lifecycle transfer memory limits wrap mmap random roce"), KVERBS],
    )
)


def test_every_program_is_pinned():
    assert listed("rdma/", "kverbs/") == list(COMMON)
