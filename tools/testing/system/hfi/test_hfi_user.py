# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft_hfi's user contexts serve libweft-hfi and stock PSM, and keep processes apart."""

import mpi
from harness import DEBUG, Suite, suite_tests


def each(case: str, arguments: str) -> list[str]:
    return [f"{case}.{argument}" for argument in arguments.split()]


ORDERINGS = "in_order forced_order trigger_2k trigger_4k"
FORGERIES = "source_lid partition queue_pair management global_route raw_packet"

SELFTESTS = {
    "library": [
        *each("buffer_image", ORDERINGS),
        *each("every_length", ORDERINGS),
        *each("overflow", "headers eager"),
        *"""refusals_cost_no_buffer short_buffer_keeps_the_packet checksum_finds_damage
        foreign_packets_are_passed_over killed_in_mid_packet""".split(),
    ],
    "contexts": [
        *each("protections", "alone shared"),
        *each("pio_forgery", FORGERIES),
        *"""bad_commands other_credentials every_context any_unit isolation partitions
        receive_switch poll_any poll_urgent expected_tids one_page_in_many_tids bad_tids
        locked_memory_limit sharing who_may_share""".split(),
    ],
    "sdma": [
        *each("forgery", FORGERIES),
        *"""single_packets several_messages eager_fragments expected_fragments
        control_word_is_the_drivers bad_lengths bad_tid_lists failures_leak_nothing
        close_with_messages_in_flight""".split(),
    ],
    "removal": ["link_loss", "send_before_the_link_is_active", "unbind_under_load"],
}

# The chip either waits for the trigger or does not, so each half of a boot skips the other's.
SKIPS = [
    *each("library/every_length", "trigger_2k trigger_4k"),
    *each("special_trigger/library/every_length", "in_order forced_order"),
]


def contexts(name: str, options: str, steps: str, *, full: bool = True) -> Suite:
    cases, prefix = [], ""
    for step in steps.split():
        program, _, pattern = step.partition(":")
        if program in SELFTESTS:
            chosen = [case for case in SELFTESTS[program] if case.startswith(pattern)]
            cases += [f"{prefix}{program}/{case}" for case in chosen]
        else:
            cases.append(prefix + step)
        if step == "special_trigger":
            prefix = "special_trigger/"
    options = f"--selftests --kernel-arg weft_hfi.user_contexts=16 --timeout 1500 {options}"
    return Suite(f"hfi-user-{name}", options, f"hfi_user.sh {steps}", cases, SKIPS, full)


PLAIN = "library contexts sdma example removal"
QUICK = f"{PLAIN} special_trigger library:every_length library:killed_in_mid_packet"
ALL = f"installed {PLAIN} special_trigger {PLAIN} large_example"
COMBINING = "example special_trigger library:every_length library:killed_in_mid_packet example"
CHECKED = "contexts sdma no_tid_stays_mapped removal"

test_contexts = suite_tests(
    contexts("iommu", "--node hfi --node hfi-dual --iommu", QUICK, full=False),
    contexts("backports", "--node hfi --node hfi,hfi --iommu --distro debian13-backports", ALL),
    contexts("debian12", "--node hfi --node hfi-dual --distro debian12", ALL),
    contexts("combining", "--node hfi --node hfi-dual --write-combining", COMBINING),
    contexts("debug", f"--node hfi --node hfi-dual {DEBUG}", CHECKED),
)

test_psm = suite_tests(
    mpi.suite("psm", "", ("fi_pingpong_short", "fi_pingpong_verbs", "mpi_pairs")),
    mpi.suite(
        "psm-backports",
        "--kernel debian13-backports",
        ("mpi_by_the_manual", *mpi.PSM_BASIC, *mpi.PSM_VARIANTS),
        full=True,
    ),
    mpi.suite("psm-iommu", "--iommu", mpi.PSM_BASIC + mpi.PSM_VARIANTS, full=True),
)
