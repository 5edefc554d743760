# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The exact counts of `make bench` meet their targets."""

import statistics

import pytest

from bench import rows, runs
from harness import RESULTS

# One guest and no peer: the counts are the same on every kernel, and need no counted clock.
RUNS = {
    "arbel": ("--memory 2G", "accesses qp_commands huge_region"),
    "ionic": ("", "accesses qp_commands"),
    "cdma": ("", "accesses qp_commands"),
}
# What the in-tree drivers need, for Arbel and ionic.
QP_COMMANDS = {"arbel": 6, "ionic": 5, "cdma": 7}


@pytest.mark.parametrize("family", RUNS)
def test_exact_counts(family):
    options, measurements = RUNS[family]
    run = runs.Run(f"{family}-counts", f"--node {family} --cpus 1 {options}", measurements, None)
    samples = runs.measure(run, 1, RESULTS / f"bench-{family}")

    chosen = [row for row in rows.ROWS if row.run == run.name and row.absolute]
    assert len(chosen) == (3 if family == "cdma" else 8)
    for row in chosen:
        assert rows.summarise(row.ours, samples).median <= row.target, row.title
    # The counters do count.
    assert min(samples["weft.user.post_send.writes"]) == rows.LISTS
    assert min(samples["weft.user.qp_cycle.commands"]) == QP_COMMANDS[family]
    if family == "arbel":
        assert max(samples["weft.entries"]) <= 512


def test_clock_counts_instructions():
    run = runs.Run("clock", "--node rxe --cpus 1 --count-instructions", "known_loop", None)
    samples = runs.measure(run, 1, RESULTS / "bench-clock")
    assert statistics.median(samples["weft.user.loop.1000"]) == pytest.approx(1000, abs=20)
