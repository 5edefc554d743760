# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The linters, and warning-free builds of the modules for every kernel."""

import pytest

from harness import DISTROS, command

SKIPPED = 4
# The oldest and the newest kernel between them take nearly every branch of the compat headers.
BUILDS = [DISTROS[0], pytest.param(DISTROS[1], marks=pytest.mark.full), DISTROS[2]]


@pytest.mark.parametrize(
    "check", ["checkpatch", "clang-format", "shellcheck", "ruff", "mypy", *BUILDS]
)
def test_lint(check):
    run = command("scripts/lint", check)
    if run.status == SKIPPED:
        pytest.skip(run.stdout.strip())
    assert run.status == 0, run.stdout + run.stderr
