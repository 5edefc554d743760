# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The proof of the TrueScale model: unmodified ib_qib and stock PSM work on it."""

import mpi
from harness import Suite, suite_tests
from traffic import GUESSES, IPOIB_GUESS, dissect, traffic

QIB = "drivers=ib_qib,ib_qib"
# The known issue qib-drops-ud-immediate would fail mckey too.
TRAFFIC = "pingpong=rc,uc,ud,srq peer=rc,uc,ud rping ipoib"
UPSETS = ("cable_pulled", "frozen", "special_trigger", "more_queues")

PSM = mpi.suite("qib-psm", "--in-tree --pcap {output}/wire.pcap", mpi.PSM_BASIC, full=True)

test_in_tree = suite_tests(
    traffic("qib-sample", "--node hfi --node hfi --in-tree", f"{QIB} peer=rc,uc,ud rping"),
    traffic(
        "qib-dual",
        "--node hfi-dual --node hfi-dual --in-tree",
        f"{QIB} second_port {TRAFFIC} diags loss=1",
        full=True,
    ),
    traffic(
        "qib-intx-debian12",
        "--node hfi --node hfi --in-tree --distro debian12 --kernel-arg pci=nomsi",
        f"{QIB} intx {TRAFFIC}",
        full=True,
    ),
    traffic(
        "qib-combining",
        "--node arbel --node hfi --in-tree --write-combining --kernel-arg ib_qib.special_trigger=1",
        "drivers=ib_mthca,ib_qib peer=rc,uc,ud rping",
        full=True,
    ),
    # While ib_qib answers one read, it puts off the ACK of a send until after the next.
    traffic(
        "qib-explicit-acks",
        "--node arbel --node hfi --in-tree",
        "drivers=ib_mthca,ib_qib explicit_acks=node0.0,retries",
        full=True,
    ),
    Suite(
        "qib-upsets",
        "--node arbel --node hfi --in-tree",
        "hfi_in_tree.sh node1.0",
        [
            "cable_is_read",
            "flood_overflows",
            *UPSETS,
            *(f"traffic_after_{name}" for name in UPSETS),
        ],
        full=True,
    ),
    PSM,
)


@PSM.needed
def test_psm_used_sdma_and_expected_tids():
    small_buffer_dwords = 2176 // 4
    eager = 0x7FF
    lengths, payloads = dissect(
        PSM,
        [*GUESSES, IPOIB_GUESS],
        ["infiniband.lrh.pktlen", "infiniband.vendor"],
        *("-Y", "infiniband.bth.destqp == 0x656b78", "-Eoccurrence=f"),
    )
    # A process has only small send buffers, so anything longer went by SDMA.
    assert max(map(int, lengths)) > small_buffer_dwords
    targets = [int.from_bytes(bytes.fromhex(data[:8]), "little") for data in payloads]
    assert {target >> 28 for target in targets} == {2}, "these are not PSM's headers"
    tids = {target >> 13 & eager for target in targets}
    assert eager in tids
    assert len(tids) > 2
