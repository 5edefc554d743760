# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""InfiniBand traffic between two guests, with weft_arbel and with ib_mthca."""

import socket

from harness import DISTROS, suite_tests
from traffic import (
    EVERYTHING,
    GUESSES,
    PINGPONG,
    SAMPLE,
    check_infiniband_capture,
    dissect,
    traffic,
)

ARBEL = "--node arbel --node arbel"
SINAI = "--node sinai --node sinai"
INTX = "--kernel-arg pci=nomsi"
WEFT = "drivers=weft_arbel,weft_arbel"
MTHCA = "drivers=ib_mthca,ib_mthca"
WEFT_CALLS = "drivers=ib_mthca,weft_arbel"
WEFT_SERVES = "drivers=weft_arbel,ib_mthca"


CAPTURED = traffic(
    "weft", f"{ARBEL} --pcap {{output}}/wire.pcap", f"{WEFT} second_port {EVERYTHING}"
)

test_traffic = suite_tests(
    traffic("mthca-sample", f"{ARBEL} --in-tree", f"{MTHCA} peer=rc,uc,ud rping"),
    traffic("mthca", f"{ARBEL} --in-tree", f"{MTHCA} second_port {EVERYTHING}", full=True),
    CAPTURED,
    # These two vary several things at once. The matrix below takes them apart.
    traffic(
        "sinai-intx-debian12",
        f"{SINAI} {INTX} --distro debian12",
        f"{WEFT} one_port intx peer=rc,uc,ud rping",
        full=True,
    ),
    traffic(
        "mixed-iommu-backports",
        f"{ARBEL} --in-tree-node 0 --iommu --distro debian13-backports",
        f"{WEFT_CALLS} iommu {PINGPONG} perftest {SAMPLE} diags",
        full=True,
    ),
    *(
        traffic(name, options, f"{proof} {EVERYTHING}", full=True)
        for name, options, proof in (
            ("weft-iommu", f"{ARBEL} --iommu", f"{WEFT} iommu"),
            ("weft-intx", f"{ARBEL} {INTX}", f"{WEFT} intx"),
            ("weft-sinai", SINAI, f"{WEFT} one_port"),
            ("weft-calls", f"{ARBEL} --in-tree-node 0", WEFT_CALLS),
            ("weft-serves", f"{ARBEL} --in-tree-node 1", WEFT_SERVES),
            ("mthca-iommu", f"{ARBEL} --in-tree --iommu", f"{MTHCA} iommu"),
            ("mthca-sinai-intx", f"{SINAI} {INTX} --in-tree", f"{MTHCA} one_port intx"),
            *(
                (f"weft-{distro}", f"{ARBEL} --distro {distro}", WEFT)
                for distro in DISTROS
                if distro != "debian13"
            ),
        )
    ),
    traffic("rxe", "--node rxe --node rxe", "perftest peer=rc,uc,ud rping mckey loss=2", full=True),
)


@CAPTURED.needed
def test_capture_is_infiniband():
    check_infiniband_capture(CAPTURED)


@CAPTURED.needed
def test_capture_holds_ipoib():
    malformed, protocols = dissect(
        CAPTURED, GUESSES, ["_ws.malformed", "ip.proto"], "-Y", "ip.src == 198.18.0.0/24"
    )
    assert not any(malformed)
    assert set(protocols) >= {str(socket.IPPROTO_ICMP), str(socket.IPPROTO_TCP)}
