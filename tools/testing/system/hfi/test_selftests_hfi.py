# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The selftests on TrueScale. Those of its user contexts are in test_hfi_user.py."""

from harness import suite_tests
from kselftest import (
    HAS_INVALIDATION,
    KVERBS,
    NO_KERNEL_RESIZE,
    NO_ROCE,
    NO_WINDOWS,
    Selftests,
    listed,
    rdma,
    without_resize_call,
)

SKIPS = {
    **NO_ROCE,
    **NO_WINDOWS,
    KVERBS: {NO_KERNEL_RESIZE: 2, HAS_INVALIDATION: 1},
}

HFI = Selftests({"hfi/verbs": 31, "hfi/unbind": 2}, SKIPS)

# In loopback weft_hfi's packets never reach the chip.
ACROSS_THE_SWITCH = "--port 1 --far-port 2"


def everything(name, options, arguments, skips=SKIPS):
    """The subnet manager has the first adapter, so the second can be unbound."""
    options, arguments = f"--node hfi,hfi-dual {options}", f"--device qib1 --disruptive {arguments}"
    return HFI.boot(f"hfi-{name}", options, arguments, skips=skips)


test_selftests = suite_tests(
    HFI.boot(
        "hfi-quick",
        "--node hfi-dual",
        ACROSS_THE_SWITCH,
        programs=[*rdma("attributes transfer errors"), "hfi/verbs"],
        full=False,
    ),
    everything("iommu", "--iommu", ACROSS_THE_SWITCH),
    everything("debian12-loopback", "--distro debian12", "--seed 2"),
    everything(
        "backports",
        "--distro debian13-backports",
        "--port 2 --far-port 1 --seed 3",
        without_resize_call(SKIPS),
    ),
)


def test_every_program_is_pinned():
    elsewhere = ("hfi/library", "hfi/contexts", "hfi/sdma", "hfi/removal")
    assert set(listed("hfi/")) == {*HFI.own, *elsewhere}
