# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Random histories on the providers that have no stock one beside them in the guest."""

from harness import Suite, suite_tests


def history(family, *programs):
    script = " ".join(["provider_selftests.sh", *programs])
    options = f"--selftests --node {family} --cpus 1"
    return Suite(f"history-{family}", options, script, programs, full=True)


test_history = suite_tests(
    history("ionic", "rdma/history", "rdma/history:extended"),
    history("cdma", "rdma/history:case=random_history.rc_write"),
)
