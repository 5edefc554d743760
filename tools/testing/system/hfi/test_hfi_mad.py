# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft_hfi's subnet and performance management agents, from another adapter."""

from harness import DEBUG, Suite, suite_tests

STOCK_TOOLS = """
    subnet_comes_up
    ibnetdiscover_finds_both_ports
    iblinkinfo_shows_the_links
    smpquery_reads_each_attribute
    ibportstate_turns_a_port_off_and_on
    perfquery_counts_and_resets
    perfquery_extended
    ibqueryerrors_sees_a_lost_link
    manager_hears_of_a_new_description
    sminfo_reaches_a_second_manager
""".split()
RULES = """
    node_info_agrees_with_sysfs
    refusals_name_their_cause
    one_bad_field_refuses_them_all
    states_are_taken_in_order
    changes_reach_programs
    tables_take_effect
    protection_levels_hold
    each_port_has_its_own_key
    lease_runs_out
    right_key_ends_the_lease
    trap_144_tells_of_local_changes
    trap_145_tells_of_a_system_guid
    trap_256_names_the_intruder
    trap_257_names_the_partition
    trap_258_names_the_queues
    traps_repeat_until_repressed
    traps_keep_to_the_subnet_timeout
    traps_wait_for_an_active_port
    counters_count_words_and_packets
    only_selected_counters_are_cleared
    short_datagrams_are_not_answered
    random_requests_are_answered
    random_port_info_applies_whole_or_not_at_all
""".split()
CASES = [
    *(f"{subnet}.{name}" for subnet in ("open", "keyed") for name in STOCK_TOOLS),
    *(f"rules.{name}" for name in RULES),
    "keyed.manager_hears_of_a_wrong_key",
    "sysfs_shows_contexts_and_counters",
]
OPTIONS = "--node sinai,hfi-dual --no-sm --selftests"

test_hfi_mad = suite_tests(
    Suite("hfi-mad", f"{OPTIONS} --timeout 900", "hfi_mad.sh qib0", CASES),
    Suite("hfi-mad-debug", f"{OPTIONS} {DEBUG}", "hfi_mad.sh qib0", CASES, full=True),
)
