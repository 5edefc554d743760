# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The selftests on ionic. Those of its provider are in test_provider.py."""

from harness import suite_tests
from kselftest import (
    HAS_INVALIDATION,
    KVERBS,
    NO_KERNEL_RESIZE,
    NO_LOCAL_ROUTE,
    NO_SRQ,
    NO_TYPE,
    Selftests,
    listed,
    quick,
    without_resize_call,
)

# The type of queue pair that is missing is UC.
SKIPS = {
    "rdma/lifecycle": {NO_TYPE: 7, NO_SRQ: 1},
    "rdma/qp": {NO_TYPE: 10, "the device has no path migration": 2},
    "rdma/transfer": {NO_TYPE: 21, NO_LOCAL_ROUTE: 1},
    "rdma/limits": {NO_TYPE: 4, NO_SRQ: 2},
    "rdma/wrap": {NO_TYPE: 4, NO_SRQ: 1},
    "rdma/errors": {NO_TYPE: 4},
    "rdma/cq": {NO_TYPE: 2, "the device cannot change the size of a CQ": 5},
    "rdma/srq": {NO_SRQ: 11},
    "rdma/multicast": {"the device has no multicast": 3},
    "rdma/random": {NO_TYPE: 1},
    KVERBS: {NO_TYPE: 10, NO_SRQ: 7, NO_KERNEL_RESIZE: 2, HAS_INVALIDATION: 1},
    "ionic/cmb": {"the device has controller memory": 1},
}

V1_SKIPS = {
    **SKIPS,
    "ionic/abi": {"the device has one pipe": 1},
    "ionic/cmb": {"the device has no controller memory": 6},
}

IONIC = Selftests(
    {"ionic/abi": 29, "ionic/cmb": 8, "ionic/verbs": 4, "ionic/large": 1, "ionic/unbind": 1}, SKIPS
)
SMALL = [name for name in IONIC.programs if name != "ionic/large"]

test_selftests = suite_tests(
    IONIC.boot("ionic-quick", "--node ionic", "--disruptive", programs=quick(SMALL), full=False),
    IONIC.boot("ionic", "--node ionic", "--disruptive", programs=SMALL),
    # Without an IOMMU, only a CMA area has room for so long a page list.
    IONIC.boot(
        "ionic-cma",
        "--node ionic --distro debian13-backports --kernel-arg cma=32M",
        programs=["ionic/large"],
    ),
    # To save boots, each of these varies several things at once.
    IONIC.boot(
        "ionic-v1-debian12-one-cpu",
        "--node ionic-v1 --distro debian12 --cpus 1",
        "--disruptive",
        programs=SMALL,
        skips=V1_SKIPS,
    ),
    IONIC.boot(
        "ionic-iommu-backports-ipv6",
        "--node ionic --iommu --distro debian13-backports",
        "--disruptive --address 2001:db8:19::1 --seed 2",
        # The known issue emulated-iommu-lockup.
        programs=SMALL,
        skips=without_resize_call(SKIPS),
    ),
    # Bounce buffers show a missing sync. They are of no use to programs, which cannot make one.
    IONIC.boot(
        "ionic-swiotlb",
        "--node ionic --kernel-arg swiotlb=force --kernel-arg ib_core.force_mr=1",
        programs=[KVERBS],
    ),
)


def test_every_program_is_pinned():
    assert set(listed("ionic/")) == {*IONIC.own, *listed("ionic/provider")}
