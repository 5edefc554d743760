# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Samples of the selftests under KASAN, lockdep, kmemleak and the DMA checks."""

from harness import DEBUG, Suite, suite_tests


def debug(node, programs):
    programs = programs.split()
    return Suite(
        f"debug-{node}",
        f"--node {node} --no-sm --selftests {DEBUG}",
        " ".join(["debug.sh", *programs]),
        [*programs, "binding_again", "nothing_leaked", "the_checks_stayed_on"],
        full=True,
    )


KERNEL_VERBS = "kverbs/kverbs.sh"

test_debug = suite_tests(
    debug(
        "arbel",
        f"""
        {KERNEL_VERBS} arbel/abi rdma/qp:*rc* rdma/cq rdma/srq rdma/multicast
        rdma/memory:*huge* rdma/memory:bad_registrations
        """,
    ),
    debug(
        "ionic",
        f"{KERNEL_VERBS} ionic/abi ionic/cmb ionic/verbs rdma/qp:*rc* rdma/memory:*huge*",
    ),
    debug(
        "hfi-dual",
        f"""
        {KERNEL_VERBS} hfi/verbs rdma/errors rdma/transfer:large.* rdma/qp:*rc*
        rdma/lifecycle:destroy_under_traffic.rc_send rdma/srq:limit_event*
        rdma/multicast:attach_and_detach*
        """,
    ),
)
