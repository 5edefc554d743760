# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The exact counts of `make bench` meet their targets, and its arithmetic is right."""

import random
import statistics

import pytest

from bench import report, rows, runs
from harness import RESULTS

# One guest and no peer: the counts are the same on every kernel, and need no counted clock.
RUNS = {
    "arbel": ("--memory 2G", "accesses qp_commands huge_region"),
    "ionic": ("", "accesses qp_commands"),
    "cdma": ("", "accesses qp_commands"),
}
# What the in-tree drivers need, for Arbel and ionic.
QP_COMMANDS = {"arbel": 6, "ionic": 5, "cdma": 6}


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


def test_another_clock_is_refused():
    with pytest.raises(runs.BenchError, match="does not count instructions"):
        rows.check_clock({"peer.user.loop.1000": [1700, 1800]})


def test_missing_figure_is_an_error():
    with pytest.raises(runs.BenchError, match=r"no sample of peer\.tcp"):
        rows.results({"ipoib": {"weft.tcp": [1]}})


def test_every_row_has_a_run():
    assert {row.run for row in rows.ROWS} == {run.name for run in runs.RUNS}


@pytest.mark.parametrize("seed", range(20))
def test_verdict_follows_the_medians(seed):
    chance = random.Random(seed)
    ours, peer = ([chance.uniform(80, 130) for _ in range(chance.randint(1, 9))] for _ in "ab")
    ratio = statistics.median(ours) / statistics.median(peer)
    (result,) = rows.results({"ipoib": {"weft.tcp": ours, "peer.tcp": peer}})
    assert result.ratio == pytest.approx(ratio)
    assert result.met == (ratio >= 1.1)
    assert report.records([result])[0]["met"] == (ratio >= 1.1)
    assert report.table([result]).splitlines()[3].split()[-1] == f"{ratio:.3g}"
