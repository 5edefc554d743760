# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Traffic between two guests, with Weft's drivers and with the kernel's own."""

import socket

from harness import DISTROS, Suite, lab, suite_tests

_RC = "rc_send rc_send_imm rc_write rc_write_imm rc_read rc_cmp_swap rc_fetch_add".split()
_UNRELIABLE = "uc_send uc_send_imm uc_write uc_write_imm ud_send ud_send_imm".split()

# The cases that each group of guest/traffic.sh must report.
GROUPS = {
    "drivers": ["driver"],
    "iommu": ["iommu"],
    "intx": ["intx"],
    "one_port": ["one_port"],
    "second_port": ["rc_pingpong_port_2"],
    "pingpong": [
        f"{kind}_pingpong{mode}" for kind in ("rc", "uc", "ud", "srq") for mode in ("", "_events")
    ],
    "perftest": [
        f"ib_{verb}_{measure}"
        for verb in ("send", "write", "read", "atomic")
        for measure in ("bw", "lat")
    ],
    "peer": [f"peer.traffic.{name}" for name in _RC + _UNRELIABLE],
    "loss": ["loss_on", *(f"lossy.traffic.{name}" for name in _RC), "loss_off"],
    "cm": ["rping", "mckey"],
    "ipoib": [
        *(
            f"ipoib_{mode}_{step}"
            for mode in ("connected", "datagram")
            for step in ("mode", "ping", "tcp")
        ),
        "ipoib_connected_uses_rc",
        "ipoib_multicast_ping",
    ],
    "diags": ["ibnetdiscover", "perfquery_local", "perfquery_remote"],
    "osmtest": ["osmtest_inventory", "osmtest_all"],
}

SAMPLE = "peer cm ipoib"
EVERYTHING = "pingpong perftest peer cm ipoib diags osmtest loss=2"

ARBEL = "--node arbel --node arbel"
SINAI = "--node sinai --node sinai"
INTX = "--kernel-arg pci=nomsi"
WEFT = "drivers=weft_arbel,weft_arbel"
MTHCA = "drivers=ib_mthca,ib_mthca"
WEFT_CALLS = "drivers=ib_mthca,weft_arbel"
WEFT_SERVES = "drivers=weft_arbel,ib_mthca"


def traffic(name, options, groups, full=False):
    cases = [case for group in groups.split() for case in GROUPS[group.partition("=")[0]]]
    return Suite(name, f"--selftests {options}", f"traffic.sh {groups}", cases, full=full)


CAPTURED = traffic(
    "weft", f"{ARBEL} --pcap {{output}}/wire.pcap", f"{WEFT} second_port {EVERYTHING}"
)

test_traffic = suite_tests(
    traffic("mthca", f"{ARBEL} --in-tree", f"{MTHCA} second_port {EVERYTHING}"),
    CAPTURED,
    # To save boots, these two vary several things at once. The full matrix takes them apart.
    traffic(
        "mixed-iommu-backports",
        f"{ARBEL} --in-tree-node 0 --iommu --distro debian13-backports",
        f"{WEFT_CALLS} iommu pingpong perftest {SAMPLE} diags",
    ),
    traffic(
        "sinai-intx-debian12",
        f"{SINAI} {INTX} --distro debian12",
        f"{WEFT} one_port intx {SAMPLE}",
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
    traffic("rxe", "--node rxe --node rxe", "perftest peer cm loss=2", full=True),
)


# tshark guesses whether a payload is one of these protocols, and random test data can fool it.
GUESSES = """
    smcr_infiniband smb_direct_infiniband rpcrdma_infiniband nvme_rdma lnet_ib iser_infiniband
    mellanox_eoib sdp_infiniband fc_infiniband
""".split()
IPOIB_GUESS = "eth_over_ib"


def dissect(guesses, fields, *options):
    """Return a column of values for each field, from the capture of the whole traffic list."""
    assert CAPTURED.run.status == 0
    tshark = ["tshark", "-n", "-r", "-", "-T", "fields", *options]
    tshark += [f"-e{field}" for field in fields]
    tshark += [f"--disable-heuristic={guess}" for guess in guesses]
    with (CAPTURED.output / "wire.pcap").open("rb") as capture:
        run = lab("exec", "--distro", "tools", "--package", "tshark", *tshark, stdin=capture)
    assert run.status == 0, run.stderr
    return zip(*(line.split("\t") for line in run.stdout.splitlines()), strict=True)


def test_capture_is_infiniband():
    malformed, opcodes, classes = dissect(
        [*GUESSES, IPOIB_GUESS],
        ["_ws.malformed", "infiniband.bth.opcode", "infiniband.mad.mgmtclass"],
    )
    assert [frame for frame, mark in enumerate(malformed, 1) if mark] == []
    assert all(opcodes), "some frames were not taken for InfiniBand"
    # Every RC opcode up to fetch-and-add, every UC opcode, and both of UD.
    assert {int(opcode) for opcode in opcodes} == {*range(0x15), *range(0x20, 0x2C), 0x64, 0x65}
    # Subnet management, routed both ways, then administration, performance and connections.
    assert {int(name, 16) for name in classes if name} >= {0x01, 0x81, 0x03, 0x04, 0x07}


def test_capture_holds_ipoib():
    malformed, protocols = dissect(
        GUESSES, ["_ws.malformed", "ip.proto"], "-Y", "ip.src == 198.18.0.0/24"
    )
    assert not any(malformed)
    assert set(protocols) >= {str(socket.IPPROTO_ICMP), str(socket.IPPROTO_TCP)}
