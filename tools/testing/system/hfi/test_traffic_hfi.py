# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""InfiniBand traffic from weft_hfi, with the stock provider: to itself, ib_qib and Arbel."""

from harness import suite_tests
from traffic import EVERYTHING, check_infiniband_capture, traffic

# Node 1 calls. In `peer` and `loss` the guests take turns anyway.
REVERSE = "then=reverse pingpong=rc,uc,ud rping"

CAPTURED = traffic(
    "hfi-weft",
    "--node hfi-dual --node hfi-dual --pcap {output}/wire.pcap",
    f"drivers=weft_hfi,weft_hfi second_port {EVERYTHING}",
)

test_traffic = suite_tests(
    CAPTURED,
    # To save boots, these two vary several things at once. ib_qib is node 1, because mckey sends
    # to node 0 what the known issue qib-drops-ud-immediate would drop.
    traffic(
        "hfi-qib-debian12",
        "--node hfi --node hfi --in-tree-node 1 --distro debian12",
        f"drivers=weft_hfi,ib_qib one_port {EVERYTHING} {REVERSE}",
        full=True,
    ),
    traffic(
        "hfi-arbel-iommu-backports",
        "--node arbel --node hfi --iommu --distro debian13-backports",
        f"drivers=weft_arbel,weft_hfi iommu {EVERYTHING} {REVERSE}",
        full=True,
    ),
    traffic(
        "hfi-harshest",
        "--node arbel --node hfi --write-combining --kernel-arg weft_hfi.special_trigger=1",
        "drivers=weft_arbel,weft_hfi explicit_acks=node0.0 peer=rc,uc,ud rping",
        full=True,
    ),
)


@CAPTURED.needed
def test_capture_is_infiniband():
    check_infiniband_capture(CAPTURED)
