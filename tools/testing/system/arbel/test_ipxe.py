# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""iPXE, a second driver that we did not write, boots over IPoIB on the Arbel model."""

import re

import pytest

from harness import GUEST, Suite, suite_tests

pytestmark = pytest.mark.full

IPXE = Suite(
    "ipxe",
    f"--in-tree --node arbel --package dnsmasq-base --ipxe {GUEST / 'boot.ipxe'}",
    "ipxe.sh",
    ["lease", "fetch", "content"],
)

test_ipxe = suite_tests(IPXE)


def test_ipxe_drove_the_adapter():
    assert "lease 198.18.0.100 on mt25218" in IPXE.run.lines("ipxe")


def test_every_listed_lapse_is_committed():
    """A lapse that the driver does not have would excuse a mistake for nothing."""
    assert IPXE.run.status == 0, IPXE.run.ending
    log = (IPXE.output / "sim.log").read_text()
    assert set(re.findall(r"(?m)^lapse: ipxe\.0: ([\w-]+):", log)) == {
        "icm-beyond-size",
        "icm-not-zeroed",
        "mpt-left-at-close",
    }
