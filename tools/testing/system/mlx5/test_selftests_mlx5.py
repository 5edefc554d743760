# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The selftests on ConnectX-5, under Linux's own drivers."""

from harness import DISTROS, ON, suite_tests
from kselftest import HAS_INVALIDATION, KVERBS, Selftests, rdma

SKIPS = {
    "rdma/limits": {"a queue of 262143 requests would take too much memory": 1},
    KVERBS: {HAS_INVALIDATION: 1},
}
PROGRAMS = "lifecycle qp transfer memory limits errors cq srq multicast windows invalidate"

MLX5 = Selftests({}, SKIPS)

test_selftests = suite_tests(
    *(
        MLX5.boot(
            f"mlx5{ON[distro]}",
            f"--node mlx5 --distro {distro}",
            programs=[*rdma(PROGRAMS), KVERBS],
        )
        for distro in DISTROS
    )
)
