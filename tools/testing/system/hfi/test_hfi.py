# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft_hfi's chip layer: boards, interrupts, the link, overflows, removal and recovery."""

from harness import DISTROS, Suite, suite_tests

OPTIONS = "--node hfi,hfi-dual --selftests --timeout 1200"

QUICK = (
    "boards_are_told_apart",
    "both_ports_carry_traffic",
    "a_cable_comes_and_goes_alone",
    "eager_buffers_overflow",
    "header_queue_overflows",
    "overflows_seldom_interrupt",
    "a_full_send_with_invalidate_arrives",
    "larger_buffers_are_not_trusted",
    # This stalls the other port's engine too, until the next unbind.
    "link_drops_with_dma_in_flight",
    "unbind_under_load",
    "other_boards_are_refused_by_name",
    "other_devices_are_refused",
)
# These wait for the watchdog, for a reset, or for many cables to power up.
SLOW = (
    "binding_leaks_nothing",
    "a_stalled_engine_is_restarted",
    "works_with_intx",
    "recovers_from_a_freeze",
    "takes_turns_with_ib_qib",
)
TRIGGER = ("sends_without_the_engines", "a_cable_comes_and_goes_alone", "unbind_under_load")


def suite(name, options, cases):
    skips = ["takes_turns_with_ib_qib"] * name.endswith("backports")
    script = " ".join(["hfi.sh", *cases])
    return Suite(f"hfi-{name}", f"{OPTIONS} {options}", script, cases, skips=skips, full=True)


test_hfi = suite_tests(
    *(suite(f"chip-{distro}", f"--distro {distro} --iommu", QUICK) for distro in DISTROS),
    *(suite(f"recovery-{distro}", f"--distro {distro} --iommu", SLOW) for distro in DISTROS),
    suite("trigger", "--kernel-arg weft_hfi.special_trigger=1", TRIGGER),
    # Every bus address is then as high as the driver allows.
    suite(
        "contexts",
        "--iommu --kernel-arg iommu.forcedac=1 --kernel-arg weft_hfi.receive_contexts=3",
        ["receives_on_several_contexts", "unbind_under_load"],
    ),
    suite("stopped", "", ["a_stopped_chip_is_not_tuned"]),
)
