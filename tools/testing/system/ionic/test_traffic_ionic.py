# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""RoCE traffic between two guests, with each ionic driver and provider, and with Soft-RoCE."""

from harness import suite_tests
from traffic import GUESSES, IPOIB_GUESS, dissect, traffic

SAMPLE = "pingpong=rc,ud peer=rc,ud rping"
PATHS = "then=ipv6 rping peer=ud,rc_read then=vlan rping peer=ud,rc_read"
MORE = f"perftest perftest_cm loss=2 {PATHS}"
# The stock provider cannot serve these: see stock_faults in guest/traffic-roce.sh.
EVENTS = "events=rc,ud"
EVERYTHING = f"{SAMPLE} {EVENTS} {MORE}"
# In `peer` the guests take turns anyway.
REVERSE = "then=reverse pingpong=rc,ud rping"

# The options for each pairing of drivers and providers, and the groups that prove it.
WEFT = "", "drivers=weft_ionic,weft_ionic providers=weft,weft"
STOCK = "--in-tree --stock-provider", "drivers=ionic,ionic providers=stock,stock"
CROSSED = (
    "--in-tree-node 0 --stock-provider-node 1",
    "drivers=ionic,weft_ionic providers=weft,stock",
)


def ionic(name, models, pairing, options, groups, full=False):
    nodes = " ".join(f"--node {model}" for model in models.split(","))
    options, groups = f"{nodes} {pairing[0]} {options}", f"models={models} {pairing[1]} {groups}"
    return traffic(f"ionic-{name}", options, groups, full)


CAPTURED = ionic(
    "weft",
    "ionic,ionic",
    WEFT,
    "--pcap {output}/wire.pcap",
    f"{EVERYTHING} then=jumbo peer=ud,rc_read",
)

test_traffic = suite_tests(
    # No code of ours drives these two adapters, so this proves both models.
    ionic("stock", "ionic,ionic-v1", STOCK, "", f"stock_faults {SAMPLE} {REVERSE}"),
    CAPTURED,
    # To save boots, these two vary several things at once.
    ionic(
        "crossed-iommu",
        "ionic,ionic",
        CROSSED,
        "--iommu",
        f"iommu {SAMPLE} {EVENTS} {REVERSE} stock_faults",
        full=True,
    ),
    traffic(
        "ionic-v1-rxe-one-cpu-debian12",
        "--node ionic-v1 --node rxe --cpus 1 --distro debian12",
        f"drivers=weft_ionic,virtio_net cpus=1 {SAMPLE} {EVENTS} {REVERSE}",
        full=True,
    ),
    *(
        ionic(*suite, full=True)
        for suite in (
            ("stock-more", "ionic-v1,ionic", STOCK, "--iommu", f"iommu {MORE}"),
            ("crossed-v1", "ionic-v1,ionic-v1", CROSSED, "", f"{SAMPLE} {MORE} {REVERSE}"),
            ("weft-debian12", "ionic,ionic-v1", WEFT, "--distro debian12", EVERYTHING),
            (
                "weft-iommu-backports",
                "ionic-v1,ionic",
                WEFT,
                "--iommu --distro debian13-backports",
                f"iommu {EVERYTHING}",
            ),
        )
    ),
    traffic(
        "ionic-rxe",
        "--node ionic,arbel --node rxe,sinai",
        f"drivers=weft_ionic,virtio_net infiniband_too reads=16 {EVERYTHING} {REVERSE}",
        full=True,
    ),
)


@CAPTURED.needed
def test_capture_is_roce():
    fields = ["_ws.malformed", "udp.dstport", "infiniband.bth.opcode", "ip.version", "vlan.id"]
    malformed, ports, *columns = dissect(CAPTURED, [*GUESSES, IPOIB_GUESS], fields)
    assert [frame for frame, mark in enumerate(malformed, 1) if mark] == []
    packets = [row for port, *row in zip(ports, *columns, strict=True) if port == "4791"]
    # Every RC opcode up to fetch-and-add, and both of UD.
    assert {opcode for opcode, _, _ in packets} == {str(n) for n in (*range(0x15), 0x64, 0x65)}
    assert {tuple(path) for _, *path in packets} == {("4", ""), ("6", ""), ("4", "7")}
