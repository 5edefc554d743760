# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft_smi and its watcher, through Weft's drivers and the kernel's ib_mthca."""

import re

from harness import CHECKOUT, DEBUG, DISTROS, Suite, suite_tests

CASES = """
    open_checks_the_pool_size close_ends_what_is_in_flight snapshot_agrees_with_the_agent
    pool_gives_what_it_has misuse_is_refused list_completes_once_after_its_replies
    replies_wait_to_be_polled empty_pool_fails_the_request hint_keeps_blocks_for_replies
    bad_blocks_get_send_errors one_failure_spares_the_list lid_route_reaches_the_manager
    pulled_cable_is_an_event

    request_is_retried_and_answered_once wrong_reply_fails_its_request
    each_port_change_is_an_event adapters_come_and_go sends_end_before_the_removal_is_told

    one_client_has_the_role role_is_not_taken_from_a_program manager_brings_ports_up
    manager_answers_sminfo pingpong_needs_no_opensm manager_receives_a_trap

    watcher_is_opt_in cabled_but_no_sm pulled_cable_is_explained opensm_sweeps_cleanly
    watcher_finds_opensm link_degraded neighbour_changed sm_gone backs_off_until_it_has_the_mkey
    files_follow_a_renamed_device

    spoilt_replies_lose_no_block unbinding_returns_every_block modules_unload
""".split()

WALK_CASES = """
    several_smps_are_in_flight lost_and_duplicated_replies_change_nothing
    malformed_replies_end_the_walk descriptions_are_escaped pulled_and_degraded_cables_show
    opensm_routes_the_fabric modules_unload
""".split()

DRIVERS = ("weft_arbel", "weft_hfi", "ib_mthca")
DRIVER_CASES = ("same_without_sm", "same_with_opensm", "no_slower")


def interface(name, options, *, full=True):
    options += " --no-sm --fabric 0-1 --selftests"
    return Suite(f"smi-{name}", options, "smi.sh", CASES, full=full)


test_smi = suite_tests(
    interface("debian13", "--node arbel --node arbel --in-tree-node 1", full=False),
    interface("hfi", "--node hfi-dual --node arbel --kernel-arg slub_debug=FZP"),
    interface("debug", f"--node arbel --node arbel --cpus 1 {DEBUG}"),
    # It is the kernel's MAD layer that differs between these, so any driver will do.
    *(
        interface(distro, f"--distro {distro} --node arbel --node arbel --in-tree")
        for distro in DISTROS
        if distro != "debian13"
    ),
    # 36 switches and three adapters, with 72 cables between switches and five to adapters.
    Suite(
        "smi-fabric",
        "--no-sm --fabric torus:6x6 --node arbel,hfi --node arbel --in-tree-node 1",
        "smi-fabric.sh 39 77",
        [*WALK_CASES, *(f"{driver}.{case}" for driver in DRIVERS for case in DRIVER_CASES)],
    ),
)


def test_the_manual_names_real_calls_and_cases():
    manual = (CHECKOUT / "Documentation/families/smi.rst").read_text()
    header = (CHECKOUT / "include/weft/smi.h").read_text()
    calls = set(re.findall(r"(?m)^\w[^(\n]*\b(weft_smi_\w+)\(", header))
    assert calls == set(re.findall(r"\b(weft_smi_\w+)\(", manual))

    table = manual.split("Porting from Intel's ib_smi.h")[1].split("\n\n")[1]
    rows = re.findall(r"(?m)^``\w+`` .* ``(\w+)``$", table)
    assert len(rows) == 21
    on_hfi1 = (CHECKOUT / "tools/testing/system/opa/test_opa.py").read_text().split()
    assert set(re.findall(r"(?m)``(\w+)``$", table)) <= set(on_hfi1)
    assert {row for row in rows if not row.startswith("opa_")} <= set(CASES)
