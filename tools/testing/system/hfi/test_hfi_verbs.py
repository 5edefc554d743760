# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft_hfi's transports recover from loss."""

from harness import Suite, suite_tests

CASES = (
    "mixed_requests_survive_loss",
    "long_messages_survive_loss",
    "split_reads_survive_loss",
)

test_hfi_verbs = suite_tests(
    Suite(
        "hfi-verbs",
        "--node hfi-dual --selftests --kernel-arg slub_debug=FZP",
        "hfi_verbs.sh",
        CASES,
        full=True,
    )
)
