# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft_ionic's RDMA half: interrupts, events, counters, slow firmware and recovery."""

import json

from harness import DISTROS, Suite, suite_tests

CASES = (
    "a_vector_for_each_cpu",
    "longest_node_description_reads_back",
    "packets_carry_the_source_address",
    "port_counters_follow_traffic",
    "qp_counters_follow_their_own_qp",
    "qp_counters_keep_what_is_gone",
    "port_counters_count_bound_qps_once",
    "link_events_arrive",
    "slow_command_does_not_kill_the_device",
    "unbind_does_not_wait_for_programs",
    "port_can_be_queried_while_its_interface_goes",
    "recovers_from_firmware_death",
    "kernel_requests_are_flushed_at_death",
    "fewer_vectors_than_cpus",
    "too_few_vectors_leave_ethernet",
    "one_cpu_is_enough",
)
# No rebind may follow a case that cuts a connection off. The QP numbers would start afresh, and
# the peer, which still knows that connection, would reject the next one as stale.
RESETS = ("refused_destroy_resets_only_rdma", "event_overrun_resets_only_rdma")
SLOW_RESETS = (
    "refusals_that_linux_accepts_are_accepted",
    "unanswered_command_resets_only_rdma",
    "tcp_and_rdma_outlast_an_upgrade",
)


def suite(name, distro, cases, *, full):
    options = f"--selftests --distro {distro} --iommu --kernel-arg slub_debug=FZP"
    script = " ".join(("ionic.sh", *cases))
    return Suite(f"ionic-{name}", f"--node rxe --node ionic {options}", script, cases, full=full)


# Port events come from the driver on the older kernels, and from the RDMA core on the newest.
test_ionic = suite_tests(
    *(suite(distro, distro, (*CASES, *RESETS), full=distro != "debian13") for distro in DISTROS),
    suite("resets", "debian13", SLOW_RESETS, full=True),
)

SOFTWARE_CASES = (
    "ucx_sends_datagrams",
    "smc_needs_no_fallback",
    "libfabric_needs_no_setting",
    "rate_can_be_limited",
    "version_1_avoids_every_512th_number",
    "long_page_list_is_refused_with_advice",
)
SOFTWARE = Suite(
    "ionic-software",
    "--node ionic --node ionic-v1 --cpus 1 --selftests --commands {output}/commands"
    " --package ucx-utils --package libfabric-bin",
    " ".join(("ionic_software.sh", *SOFTWARE_CASES)),
    SOFTWARE_CASES,
    full=True,
)

test_software = suite_tests(SOFTWARE)


@SOFTWARE.needed
def test_rate_limits_reach_the_firmware():
    SOFTWARE.check_run()
    record = map(json.loads, (SOFTWARE.output / "commands").read_text().splitlines())
    rates = [entry["fields"].get("rate_kbps") for entry in record if entry["device"] == "node0.0"]
    assert [rate for rate in rates if rate] == [1000000, 2500000]
