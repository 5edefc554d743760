# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Samples of the selftests under KASAN, lockdep, kmemleak and the DMA checks."""

from harness import Suite, suite_tests


def debug(node, programs):
    programs = programs.split()
    return Suite(
        f"debug-{node}",
        f"--distro debug --node {node} --memory 2G --no-sm --selftests --timeout 1800",
        " ".join(["debug.sh", *programs]),
        [*programs, "binding_again", "nothing_leaked", "the_checks_stayed_on"],
        full=True,
    )


test_debug = suite_tests(
    debug(
        "hfi-dual",
        """
        rdma/errors:responder_gone* rdma/errors:receiver_never_ready* rdma/errors:misaligned*
        rdma/transfer:large.rc_read rdma/lifecycle:destroy_under_traffic.rc_send
        rdma/srq:limit_event* rdma/multicast:attach_and_detach*
        hfi/verbs:srq_resize* hfi/verbs:exhausted_retries_migrate
        """,
    ),
    debug("cdma", "cdma/abi_order cdma/abi_events cdma/abi_doorbells cdma/abi_verbs"),
)
