# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft-sim's checks on DMA, which take a guest's IOMMU."""

import re

import pytest

from harness import GUEST, lab


def test_stray_dma_is_refused_and_fails_the_run():
    run = lab("run", "--in-tree", "--iommu", "--no-sm", "--node", "arbel", GUEST / "stray_dma.py")
    assert run.lines("node0") == [
        "no-master 1 untouched",
        "mapped 0 written",
        "unmapped 1 untouched",
        "read-only 1 untouched",
    ], run.ending
    assert re.findall(r"violation: node0\.0: ([\w-]+):", run.stderr) == [
        "dma-without-bus-master",
        "dma-unmapped",
        "dma-direction",
    ]
    assert run.status != 0


@pytest.mark.full
def test_powering_off_under_traffic_is_no_violation():
    run = lab("run", "--in-tree", "--iommu", GUEST / "power-off.sh")
    assert "reboot: Power down" in run.stderr, run.ending
    assert "violation" not in run.stderr
