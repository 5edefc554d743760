# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the common comparison of commands cannot say of ionic's."""

import pytest

from commands import OURS, THEIRS, needing, record, values

# From enum ib_qp_attr_mask.
QP_QKEY, QP_PATH_MTU, QP_DEST_QPN = 1 << 6, 1 << 8, 1 << 20

pytestmark = pytest.mark.parametrize("model", [needing("ionic")])


@pytest.mark.parametrize(
    ("field", "bits", "expected"),
    [
        ("mtu_shift", QP_PATH_MTU, [10] * 4),
        ("qkey_or_peer", QP_QKEY | QP_DEST_QPN, [0xABCDE] * 4 + [0x11223344]),
    ],
)
def test_ionic_attributes_that_the_mask_names(model, field, bits, expected):
    for device in THEIRS, OURS:
        sent = values(record(model)["life"][device], "MODIFY_QP")
        assert [v for v, mask in zip(sent[field], sent["mask"], strict=True) if mask & bits] == (
            expected
        )


def test_ionic_templates_have_the_adapters_own_address(model):
    for device in THEIRS, OURS:
        station = values(record(model)["bring-up"][device], "RX_FILTER_ADD")["mac"][0]
        for name in "CREATE_AH", "MODIFY_QP":
            sources = values(record(model)["life"][device], name)["header.smac"]
            assert [source for source in sources if source] == [station] * 4
