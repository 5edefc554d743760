# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A program that bypasses the provider overruns a completion EQ, and others lose no event."""

from harness import Suite, suite_tests

SUITE = Suite(
    "events-arbel-overrun",
    "--node arbel --selftests",
    "events.sh arbel/overrun",
    ["arbel/overrun"],
    full=True,
)

test_events_arbel = suite_tests(SUITE)


@SUITE.needed
def test_the_arbel_model_drops_events():
    SUITE.check_lab()
    assert "is full, and loses events" in (SUITE.output / "sim.log").read_text()
