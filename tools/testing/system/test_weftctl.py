# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weftctl names each fault and its remedy. test_server.py has those that need a real boot."""

import re

from harness import CHECKOUT, Suite, command, suite_tests

ARBEL = """
    no_manager all_is_well selftest_writes_a_report bad_requests_are_explained cable_is_pulled
    card_is_waiting card_has_no_driver release_gives_the_card_back
"""
IONIC = """
    default_selftests_pass interface_is_down release_spares_an_interface_that_is_up
    software_is_missing
"""


def suite(family, cases, *, full):
    options = f"--node {family} --no-sm --selftests --timeout 1200"
    return Suite(f"weftctl-{family}", options, f"weftctl.sh {cases}", cases.split(), full=full)


test_weftctl = suite_tests(suite("arbel", ARBEL, full=False), suite("ionic", IONIC, full=True))


def test_manual_page_has_every_command_and_option():
    page = (CHECKOUT / "scripts/admin/weftctl.8").read_text().replace("\\-", "-")
    commands = re.findall(r"(?m)^    (\w+) ", command("scripts/admin/weftctl", "-h").stdout)
    assert sorted(commands) == ["provider", "release", "selftest", "status"]
    for name in commands:
        options = re.findall(r"--\w+", command("scripts/admin/weftctl", name, "-h").stdout)
        assert [word for word in (name, *options) if word not in f"{page} --help"] == []
