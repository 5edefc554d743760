# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the common comparison of commands cannot say of Arbel's."""

import pytest

from commands import OURS, THEIRS, needing, record


@pytest.mark.parametrize("model", [needing("arbel")])
def test_huge_pages_take_one_translation_each(model):
    page_sizes = {
        device: 4096 << command["fields"]["log_pages"]
        for device, commands in record(model)["life"].items()
        for command in commands
        if command["command"] == "SW2HW_MPT" and command["fields"]["length"] == 4 << 20
    }
    assert page_sizes[THEIRS] == 4096
    assert page_sizes[OURS] == 2 << 20
