# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernel's hfi1 on the Omni-Path model, with stock tools, weft_smi and libweft-hfi."""

import mpi
from harness import DISTROS, ON, Suite, suite_tests
from traffic import PINGPONG, traffic

TOOLS = "--package opa-basic-tools --package opa-fastfabric"
# The default, without accelerated IPoIB
PLAIN_IPOIB = "--kernel-arg hfi1.cap_mask=0x4c09a00cb9a"

SWITCH_CASES = """
    opainfo_shows_an_active_port reaches_every_guest watcher_is_content manager_has_no_complaint
    walk_agrees_with_opareport lost_lane_is_an_event port_returns_after_a_pulled_cable
    driver_recovers_from_a_freeze driver_passes_over_wild_entries second_probe_finds_a_clean_chip
    pulled_cable_is_an_event sm_gone
""".split()

SMI_CASES = """
    open_checks_the_pool_size close_ends_what_is_in_flight snapshot_agrees_with_the_agent
    pool_gives_what_it_has misuse_is_refused list_completes_once_after_its_replies
    replies_wait_to_be_polled empty_pool_fails_the_request hint_keeps_blocks_for_replies
    bad_blocks_get_send_errors one_failure_spares_the_list lid_route_reaches_the_manager
    unbinding_returns_every_block one_client_has_the_role
    role_is_not_taken_from_a_program

    request_is_retried_and_answered_once wrong_reply_fails_its_request
    each_port_change_is_an_event adapters_come_and_go sends_end_before_the_removal_is_told

    opa_manager_brings_ports_up opa_packets_vary_in_length opa_addresses_have_24_bits
    opa_manager_answers_requests

    watcher_shows_large_lids cabled_but_no_sm pulled_cable_is_explained opa_fm_brings_ports_up
    modules_unload
""".split()

VERBS = """
    rc_send rc_send_imm rc_write rc_write_imm rc_read rc_cmp_swap rc_fetch_add
    uc_send uc_send_imm uc_write uc_write_imm ud_send ud_send_imm
""".split()

LIBRARY_CASES = """
    every_length what_the_chip_lacks_is_refused any_unit_takes_every_context
    full_queue_loses_only_the_newest damaged_packets_are_passed_over sleeper_outlasts_a_freeze
    contexts_outlast_a_pulled_cable
""".split()

PAIR_CASES = [
    *SMI_CASES,
    *(f"16b.traffic.{verb}" for verb in VERBS),
    "16b.crossed_the_link",
    "example",
    *(f"library.{case}" for case in LIBRARY_CASES),
]

PSM2_CASES = ("psm2_pingpong_short", "psm2_pingpong_long", "psm2_pairs", "psm2_allreduce")


def suites(distro):
    yield traffic(
        f"traffic-opa{ON[distro]}",
        f"--distro {distro} --node opa --node opa --iommu",
        f"drivers=hfi1,hfi1 iommu {PINGPONG} perftest peer=rc,uc,ud rping ipoib",
        full=True,
    )
    # known-issues.toml has the reasons for both of these.
    plain_ipoib, iommu = (PLAIN_IPOIB, "--iommu") if distro.endswith("backports") else ("", "")
    options = f"--distro {distro} {plain_ipoib} {TOOLS} --selftests --cpus 1 {'--node opa ' * 4}"
    yield Suite(f"opa-switch{ON[distro]}", options, "opa-switch.sh", SWITCH_CASES, full=True)
    options = f"--distro {distro} {iommu} --node opa-direct,opa-direct --no-sm --selftests"
    yield Suite(f"opa-pair{ON[distro]}", options, "opa-pair.sh", PAIR_CASES, full=True)
    options = f"--kernel {distro} {iommu}"
    yield mpi.suite(f"psm2{ON[distro]}", options, PSM2_CASES, family="opa", full=True)


test_opa = suite_tests(
    traffic("traffic-opa-sample", "--node opa --node opa --cpus 1", "peer=ud,rc_read"),
    *(suite for distro in DISTROS for suite in suites(distro)),
)
