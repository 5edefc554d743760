# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""TrueScale has no firmware, so its commands are the writes to SerDes and link registers."""

from functools import partial

import pytest

from commands import OURS, PHASES, THEIRS, needing, record

# From include/weft/hw/hfi_regs.h.
LINK_A_ENABLE, LINK_A_MAX_DWORDS = 1 << 61, 0x7FF << 21
# 190 to the SerDes, one for the loss-of-signal detector, and three for adaptation.
RECIPE_WRITES = 194


def port_writes(model, device, port, *names):
    """Return (register, index, fields) for a TrueScale port's writes to these, in all phases."""
    return [
        (write["command"], write["in_modifier"], write["fields"])
        for phase in PHASES
        for write in record(model)[phase][device]
        if write["command"] in names and write["op_modifier"] == port
    ]


@pytest.mark.parametrize(
    ("model", "port"), [needing("hfi", 0), needing("hfi-dual", 0), needing("hfi-dual", 1)]
)
def test_a_truescale_link_is_set_up_alike(model, port):
    def settings(device):
        writes = partial(port_writes, model, device, port)
        link_a = {fields["value"] for _, _, fields in writes("LINK_A")}
        return {
            "serdes": writes("SERDES", "CREDITS"),
            "recipe": writes("SERDES", "SERDES_CONTROL", "ADAPT_OFF")[:RECIPE_WRITES],
            "table": {index: fields for _, index, fields in writes("TX_TABLE")},
            "link": {value & ~LINK_A_MAX_DWORDS for value in link_a if value & LINK_A_ENABLE},
        }

    theirs = settings(THEIRS)
    assert len(theirs["recipe"]) == RECIPE_WRITES
    assert len(theirs["table"]) == 3 * 16
    assert settings(OURS) == theirs
