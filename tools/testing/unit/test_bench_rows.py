# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The arithmetic of `make bench` is right."""

import random
import statistics

import pytest

from bench import report, rows, runs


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
