# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The selftests on InfiniHost III."""

from harness import suite_tests
from kselftest import (
    KVERBS,
    NO_FAST_REGISTRATION,
    NO_KERNEL_RESIZE,
    NO_ROCE,
    NO_WINDOWS,
    Selftests,
    listed,
    quick,
    rdma,
    without_resize_call,
)

SKIPS = {
    **NO_ROCE,
    **NO_WINDOWS,
    "rdma/transfer": {"the device takes a length of zero for 2 GiB": 4},
    KVERBS: {NO_FAST_REGISTRATION: 34, NO_KERNEL_RESIZE: 2},
    "arbel/unbind": {"takes the device from its users; needs --disruptive": 1},
}

MTHCA_SKIPS = {
    **SKIPS,
    KVERBS: {
        NO_FAST_REGISTRATION: 34,
        "the driver has no inline data for kernel QPs": 6,
        "the driver takes a length of zero for 2 GiB": 4,
    },
}

ARBEL = Selftests({"arbel/abi": 27, "arbel/unbind": 1}, SKIPS)

test_selftests = suite_tests(
    ARBEL.boot("quick", "--node arbel --iommu", programs=quick(ARBEL.programs), full=False),
    ARBEL.boot("iommu", "--node arbel --iommu"),
    ARBEL.boot("debian12", "--node arbel --distro debian12"),
    ARBEL.boot(
        "backports", "--node arbel --distro debian13-backports", skips=without_resize_call(SKIPS)
    ),
    ARBEL.boot("sinai", "--node sinai"),
    ARBEL.boot("port2", "--node arbel", "--port 2 --seed 2"),
    ARBEL.boot(
        "unbind", "--node arbel --node arbel", "--disruptive", programs=["arbel/unbind"], skips={}
    ),
    # A driver that we did not write shows that the tests do not merely agree with ours.
    ARBEL.boot(
        "mthca",
        "--node arbel --in-tree",
        programs=[
            *rdma("lifecycle qp transfer memory wrap errors cq srq multicast random"),
            KVERBS,
        ],
        skips=MTHCA_SKIPS,
    ),
)


def test_every_program_is_pinned():
    assert listed("arbel/") == list(ARBEL.own)
