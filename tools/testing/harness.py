# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Running the lab from tests. Documentation/internals/testing.rst shows how to add one."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

import ktap

CHECKOUT = Path(__file__).resolve().parents[2]
LAB = CHECKOUT / "scripts/weft-lab"
GUEST = Path(__file__).resolve().parent / "system/guest"
RESULTS = CHECKOUT / "build/test"
# For `python3 -m NAME`, where NAME is a program in this folder that uses the lab's own modules.
PROGRAM_ENVIRONMENT = os.environ | {"PYTHONPATH": f"{CHECKOUT / 'tools/lab'}:{GUEST.parent}"}
DISTROS = ("debian12", "debian13", "debian13-backports")

# Under emulation the checks spend milliseconds on each receive buffer of the MAD layer and IPoIB,
# of which two ports have 2,560 by default.
DEBUG = """
    --distro debug --memory 2G --timeout 9000 --kernel-arg slub_debug=P
    --kernel-arg ib_core.recv_queue_size=64 --kernel-arg ib_ipoib.recv_queue_size=32
"""

# The lab limits its guests' time itself. This limit is for a download or a build that hangs.
LIMIT_SECONDS = 3 * 3600


@dataclass(frozen=True)
class Run:
    status: int
    stdout: str
    stderr: str

    def lines(self, guest: str) -> list[str]:
        """Return what one guest, such as "node0" or "ipxe", printed."""
        return re.findall(rf"(?m)^\[{guest}\] (.*)$", self.stdout)

    @property
    def guests(self) -> list[str]:
        return sorted(set(re.findall(r"(?m)^\[(node\d+)\] ", self.stdout)))

    @property
    def ending(self) -> str:
        """The last of the output, for the message of a failed assertion."""
        return "\n".join([*self.stdout.splitlines()[-40:], self.stderr])


def command(*words: str | Path, **options: object) -> Run:
    """Run a command in the checkout. The options are those of subprocess.run()."""
    done = subprocess.run(
        words,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=LIMIT_SECONDS,
        check=False,
        **{"cwd": CHECKOUT, "stdin": subprocess.DEVNULL, **options},
    )
    return Run(done.returncode, done.stdout, done.stderr)


def lab(*words: str | Path, **options: object) -> Run:
    stock = any(str(word).startswith("--stock-provider") for word in words)
    if stock and not shutil.which("micromamba"):
        pytest.skip("the stock provider comes from conda-forge, and micromamba is not there")
    return command(LAB, *words, **options)


@dataclass(frozen=True)
class Suite:
    """One boot of the lab, whose guests print KTAP. It happens when a test first needs it.

    `cases` pins the names that must be reported, and `skips` those of them that may be skipped.
    In `options`, {output} stands for the suite's directory under build/test.
    """

    name: str
    # For `weft-lab run`, separated by spaces.
    options: str
    # A file in guest/, and its arguments, separated by spaces.
    script: str
    cases: Sequence[str]
    skips: Collection[str] = ()
    # Left to `make test-full`.
    full: bool = False

    @property
    def output(self) -> Path:
        """Holds the logs, and in nodeN/ what guest N left in $WEFT_OUTPUT."""
        return RESULTS / self.name

    @cached_property
    def run(self) -> Run:
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir(parents=True)
        script, *arguments = self.script.split()
        options = [word.format(output=self.output) for word in self.options.split()]
        return self.launch(*options, GUEST / script, *arguments)

    def launch(self, *words: str | Path) -> Run:
        return lab("run", "--output", self.output, *words)

    @cached_property
    def reports(self) -> dict[str, ktap.Report]:
        return {guest: ktap.parse(self.run.lines(guest)) for guest in self.run.guests}

    def check_case(self, name: str) -> None:
        """A case passes if some guest reports it, and every guest that does says ok."""
        found = [
            (guest, case)
            for guest, report in self.reports.items()
            for case in report.cases
            if case.name == name
        ]
        if not found:
            pytest.fail(f"no guest reported {name}\n{self.run.stderr}", pytrace=False)
        log = "\n".join(f"--- {guest}\n{case.log}" for guest, case in found)
        if not all(case.ok for _, case in found):
            pytest.fail(f"{log}\nlogs: {self.output}", pytrace=False)
        for _, case in found:
            if case.skip is not None:
                if name not in self.skips:
                    pytest.fail(f"skipped, but is pinned to pass\n{log}", pytrace=False)
                pytest.skip(case.skip)

    def check_run(self) -> None:
        """No kernel warned, no model objected, and the guests ran exactly the pinned cases."""
        if self.run.status:
            pytest.fail(self.run.ending, pytrace=False)
        reported = {case.name for report in self.reports.values() for case in report.cases}
        assert reported == set(self.cases)
        for guest, report in self.reports.items():
            assert len(report.cases) == (report.planned or 0), f"{guest} did not keep to its plan"


def suite_tests(*suites: Suite) -> Callable[..., None]:
    """Make a test of each pinned case, and one named SUITE-run of each boot as a whole."""
    parameters = [
        pytest.param(
            suite,
            case,
            id=f"{suite.name}-{case or 'run'}",
            marks=[pytest.mark.full] if suite.full else [],
        )
        for suite in suites
        for case in (*suite.cases, None)
    ]

    @pytest.mark.parametrize(("suite", "case"), parameters)
    def test(suite: Suite, case: str | None) -> None:
        if case:
            suite.check_case(case)
        else:
            suite.check_run()

    return test
