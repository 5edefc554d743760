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
RESTARTS = ("queues_restart_under_traffic", "recovers_from_dead_firmware")
SAMPLE = ("filters_keep_strays_out", "carries_data_at_mtu_9000", "carries_a_vlan")
# What depends on the kernel's version.
CORE = (*SAMPLE, *RESTARTS)
OURS = (
    "multicast_filters_overflow_alone",
    *FILTERS,
    *TRAFFIC,
    "sends_a_frame_of_many_pieces",
    "carries_data_in_the_smallest_rings",
    "missed_doorbells_are_rung_again",
    *RESTARTS,
    "other_devices_are_refused",
    "binds_only_by_override",
)
# Each of these waits for seconds. Linux 6.1 would warn of the stalled queue, and has no ionic.
SLOW = (
    "stalled_queue_is_replaced",
    "slow_commands_do_no_harm",
    "recovers_from_an_announced_restart",
    "recovers_from_a_stopped_heartbeat",
    "recovers_from_a_command_timeout",
    "talks_to_the_kernels_driver",
)
ADAPTERS = "--node ionic,ionic-v1 --ethernet-only"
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
    suite("debian13", f"--distro debian13 {STRICT}", OURS),
    suite("debian12", "--distro debian12 --cpus 1 --kernel-arg swiotlb=force", CORE),
    suite("debian13-backports", f"--distro debian13-backports {STRICT}", (*CORE, *SLOW)),
    suite("debug", DEBUG, OURS),
    suite("in-tree-debian13", "--distro debian13 --in-tree --iommu", (*FILTERS, *TRAFFIC)),
    suite("in-tree-backports", "--distro debian13-backports --in-tree", (*FILTERS, *TRAFFIC)),
)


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
