# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The linters, and warning-free builds of the modules for every kernel."""

import pytest

from harness import DISTROS, command

SKIPPED = 4
# The drivers are written for the newest kernel. Other tests build them for the older ones.
BUILDS = [*(pytest.param(distro, marks=pytest.mark.full) for distro in DISTROS[:-1]), DISTROS[-1]]


@pytest.mark.parametrize(
    "check", ["checkpatch", "clang-format", "shellcheck", "ruff", "mypy", *BUILDS]
)
def test_lint(check):
    run = command("scripts/lint", check)
    if run.status == SKIPPED:
        pytest.skip(run.stdout.strip())
    assert run.status == 0, run.stdout + run.stderr
