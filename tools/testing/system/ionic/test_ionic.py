# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft_ionic's RDMA half: interrupts, events, counters, slow firmware and recovery."""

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

# Port events come from the driver on the older kernels, and from the RDMA core on the newest.
test_ionic = suite_tests(
    *(
        Suite(
            f"ionic-{distro}",
            f"--node rxe --node ionic --selftests --distro {distro} --iommu"
            " --kernel-arg slub_debug=FZP",
            "ionic.sh",
            CASES,
            full=distro != "debian13",
        )
        for distro in DISTROS
    )
)

SOFTWARE = ("ucx_sends_datagrams",)

test_software = suite_tests(
    Suite(
        "ionic-software",
        "--node ionic --node ionic-v1 --cpus 1 --package ucx-utils",
        " ".join(("ionic_software.sh", *SOFTWARE)),
        SOFTWARE,
        full=True,
    )
)
