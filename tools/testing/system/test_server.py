# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Weft on a server that boots for real: Secure Boot, an initramfs, systemd, udev and driverctl."""

import shutil
from functools import cache

import pytest

from harness import PROGRAM_ENVIRONMENT, RESULTS, command
from weftlab import ktap

pytestmark = pytest.mark.full

# For each distro its adapters, and the cases of each boot.
SERVERS = {
    "debian13": (
        "arbel,hfi",
        {
            "installed": "in_tree_has_the_cards key_is_needed",
            "enrol": "",
            "handover": "enrolled_key_lets_modules_load psm_keeps_its_name",
            "initramfs-tools": """
                override_outlasts_the_initramfs udev_asks_for_the_same_modules psm_keeps_its_name
            """,
            "dracut": "override_outlasts_the_initramfs removal_gives_the_cards_back",
        },
    ),
    "debian13-backports": (
        "hfi",
        {"alone": "hfi_loads_by_itself udev_loads_the_modules psm_keeps_its_name"},
    ),
}


@cache
def life(distro):
    adapters, steps = SERVERS[distro]
    logs = RESULTS / f"server-{distro}"
    shutil.rmtree(logs, ignore_errors=True)
    logs.mkdir(parents=True)
    words = ["/usr/bin/python3", "-m", "server", logs, distro, adapters, *steps]
    return command(*words, env=PROGRAM_ENVIRONMENT)


@pytest.mark.parametrize(
    ("distro", "step", "name"),
    [
        (distro, step, name)
        for distro, (_, steps) in SERVERS.items()
        for step, names in steps.items()
        for name in names.split()
    ],
)
def test_case(distro, step, name):
    cases = {case.name: case for case in ktap.parse(life(distro).lines(step)).cases}
    assert name in cases, life(distro).ending
    assert cases[name].ok, cases[name].log
    assert cases[name].skip is None


@pytest.mark.parametrize("distro", SERVERS)
def test_no_kernel_warned_and_no_model_objected(distro):
    assert life(distro).status == 0, life(distro).ending
