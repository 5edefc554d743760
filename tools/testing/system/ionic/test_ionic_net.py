# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The Ethernet half of weft_ionic, and of the model under the kernel's own driver."""

import json

import pytest

from harness import DEBUG, GUEST, Suite, lab, suite_tests

# A suite has its cases of filters first, while the peer is still in the same namespace.
FILTERS = ("filters_keep_strays_out", "unicast_filters_overflow", "vlan_filters_overflow")
TRAFFIC = (
    "carries_data_at_mtu_1500",
    "carries_data_at_mtu_9000",
    "carries_ipv6",
    "carries_a_vlan",
    "ethtool_describes_the_adapter",
    "counters_follow_traffic",
    "address_changes_while_up",
    "carrier_follows_the_cable",
)
FEATURES = (
    "segments_tcp",
    "segments_a_send_of_many_pieces",
    "checksums_both_ways",
    "offloads_can_be_turned_off",
    "spreads_flows_by_key_and_table",
    "channels_can_be_changed",
    "coalescing_is_adjustable_and_adaptive",
    "xdp_drops_passes_sends_and_redirects",
    "xdp_takes_frames_in_two_pieces",
    "port_settings_can_be_changed",
    "module_can_be_read",
    "port_counters_follow_traffic",
    "devlink_describes_the_adapter",
)
# These come last, as the firmware then has another version.
STAYING = ("stays_in_its_bond", "stays_through_an_upgrade")
RESTARTS = ("queues_restart_under_traffic", "recovers_from_dead_firmware")
SAMPLE = (
    "filters_keep_strays_out",
    "carries_data_at_mtu_9000",
    "segments_tcp",
    "spreads_flows_by_key_and_table",
    "xdp_drops_passes_sends_and_redirects",
    "stays_through_an_upgrade",
)
# What depends on the kernel's version.
CORE = (
    *SAMPLE[:-1],
    "coalescing_is_adjustable_and_adaptive",
    "xdp_takes_the_largest_frames",
    "devlink_describes_the_adapter",
    *RESTARTS,
)
BOTH = (*FILTERS, *TRAFFIC, *FEATURES, *STAYING)
OURS = (
    "multicast_filters_overflow_alone",
    *BOTH,
    "xdp_takes_the_largest_frames",
    "xdp_may_move_the_start",
    "sends_a_frame_of_many_pieces",
    "carries_data_in_the_smallest_rings",
    "missed_doorbells_are_rung_again",
    *RESTARTS,
    "stays_through_a_reset",
    "reset_ends_the_wait_for_a_restart",
    "settings_outlast_a_restart",
    "other_devices_are_refused",
    "binds_only_by_override",
)
# The debug kernel has no tunnels.
TUNNELS = ("segments_inside_tunnels", "segments_one_ip_version_inside_the_other")
# Each of these waits for seconds. Linux 6.1 would warn of the stalled queue, and has no ionic.
SLOW = (
    "stalled_queue_is_replaced",
    "slow_commands_do_no_harm",
    "waits_for_an_announced_restart",
    "waits_out_a_paused_heartbeat",
    "recovers_from_a_command_timeout",
    "talks_to_the_kernels_driver",
)
ADAPTERS = "--node ionic,ionic-v1 --ethernet-only --kernel-arg iomem=relaxed"
STRICT = "--iommu --kernel-arg slub_debug=FZP"


def suite(name, options, cases, full=True):
    return Suite(
        f"ionic-net-{name}",
        f"{ADAPTERS} {options}",
        " ".join(("ionic_net.sh", *cases)),
        cases,
        full=full,
    )


test_ionic_net = suite_tests(
    suite("sample", "--kernel-arg slub_debug=FZP", SAMPLE, full=False),
    suite("debian13", f"--distro debian13 {STRICT}", (*OURS, *TUNNELS)),
    suite("debian12", "--distro debian12 --kernel-arg swiotlb=force", CORE),
    suite("debian13-backports", f"--distro debian13-backports {STRICT}", (*CORE, *SLOW)),
    suite("debug", DEBUG, OURS),
    suite("in-tree-debian13", "--distro debian13 --in-tree --iommu", BOTH),
    suite("in-tree-backports", "--distro debian13-backports --in-tree", (*BOTH, TUNNELS[0])),
)

# What only the model ionic-full has
CLOCK = ("clock_can_be_set_and_steered", "frames_have_timestamps")
VFS = (
    "vfs_can_be_created",
    "rdma_runs_on_a_vf",
    "vf_can_be_confined",
    "vf_outlasts_a_restart",
    "rdma_runs_on_a_vf_again",
    "vfs_can_be_removed",
)
FULL = (*CLOCK, "completions_have_timestamps", *VFS)
OURS_FULL = (
    *FULL,
    "clock_outlasts_a_restart",
    "priority_flow_control_can_be_chosen",
    "vfs_go_with_the_driver",
)


def full_suite(name, options, cases):
    script = " ".join(("ionic_net.sh", *cases))
    return Suite(
        f"ionic-full-{name}", f"--node ionic-full,ionic {options}", script, cases, full=True
    )


test_ionic_full = suite_tests(
    full_suite("in-tree", "--in-tree --stock-provider", FULL),
    full_suite("debian13", f"--distro debian13 {STRICT}", OURS_FULL),
    full_suite("debian12", "--distro debian12", OURS_FULL),
    full_suite("backports-stock", "--distro debian13-backports --stock-provider", OURS_FULL),
)


@pytest.mark.full
def test_announced_restart_is_answered_with_two_resets(tmp_path):
    record = tmp_path / "commands"
    options = (*ADAPTERS.split(), "--commands", record)
    run = lab("run", *options, GUEST / "ionic_net.sh", "stays_through_an_upgrade")
    assert run.status == 0, run.ending
    lines = map(json.loads, record.read_text().splitlines())
    ours = [line for line in lines if line["device"] == "node0.0"]
    flashed = max(at for at, line in enumerate(ours) if line["command"] == "FW_CONTROL")
    resets = [(line["command"], line["status"]) for line in ours[flashed:] if not line["event"]]
    # New firmware asks for its first command to be repeated.
    assert resets[1:4] == [("LIF_RESET", 0), ("RESET", 0), ("RESET", 9)]


@pytest.mark.full
def test_shutdown_leaves_the_adapter_reset(tmp_path):
    record = tmp_path / "commands"
    options = (*ADAPTERS.split(), "--iommu", "--commands", record)
    run = lab("run", *options, GUEST / "ionic_net.sh", "powers_off")
    assert "reboot: Power down" in run.stderr, run.ending
    assert "violation" not in run.stderr
    lines = map(json.loads, record.read_text().splitlines())
    commands = [line["command"] for line in lines if line["device"] == "node0.0"]
    assert commands[-3:] == ["LIF_RESET", "PORT_RESET", "RESET"]
