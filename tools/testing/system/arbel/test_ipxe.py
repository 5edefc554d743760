# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""iPXE, a second driver that we did not write, boots over IPoIB on the Arbel model."""

from harness import GUEST, Suite, suite_tests

IPXE = Suite(
    "ipxe",
    f"--in-tree --node arbel --package dnsmasq-base --ipxe {GUEST / 'boot.ipxe'}",
    "ipxe.sh",
    ["lease", "fetch", "content"],
    full=True,
)

test_ipxe = suite_tests(IPXE)


@IPXE.needed
def test_ipxe_drove_the_adapter():
    assert "lease 198.18.0.100 on mt25218" in IPXE.run.lines("ipxe")
