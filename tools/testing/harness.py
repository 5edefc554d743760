# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Running the lab from tests. Documentation/internals/testing.rst shows how to add one."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path

import pytest

import excuses
from weftlab import CHECKOUT, ktap
from weftlab.verdict import Verdict

LAB = CHECKOUT / "scripts/weft-lab"
SYSTEM = CHECKOUT / "tools/testing/system"
GUEST = CHECKOUT / "tools/testing/lab/guest"
EXAMPLES = CHECKOUT / "tools/lab/examples"
RESULTS = CHECKOUT / "build/test"
# For `python3 -m NAME`, where NAME is a program in system/ that uses the lab's own modules.
PROGRAM_ENVIRONMENT = os.environ | {"PYTHONPATH": f"{CHECKOUT / 'tools/lab'}:{SYSTEM}"}
DISTROS = ("debian12", "debian13", "debian13-backports")
# What a suite's name ends in on each of them
ON = dict(zip(DISTROS, ("-debian12", "", "-backports"), strict=True))

# The quickest guest to boot.
SMALL = ("--node", "rxe", "--cpus", "1")

# Under emulation the checks spend milliseconds on each receive buffer of the MAD layer and IPoIB,
# of which two ports have 2,560 by default.
DEBUG = """
    --distro debug --memory 2G --timeout 2400 --kernel-arg slub_debug=P
    --kernel-arg ib_core.recv_queue_size=64 --kernel-arg ib_ipoib.recv_queue_size=32
"""

# The lab limits its guests' time itself. This limit is for a download or a build that hangs.
LIMIT_SECONDS = 3 * 3600

# Every suite that has been made, by name.
SUITES: dict[str, "Suite"] = {}


@dataclass(frozen=True)
class Run:
    status: int
    stdout: str
    stderr: str

    def lines(self, guest: str) -> list[str]:
        """Return what one guest, such as "node0" or "ipxe", printed."""
        return re.findall(rf"(?m)^\[{guest}\] (.*)$", self.stdout)

    def section(self, name: str) -> list[str]:
        """Return the lines that a script printed after `echo == NAME`."""
        assert self.status == 0, self.stdout + self.stderr
        return re.search(rf"(?ms)^== {name}\n(.*?)(?=^==|\Z)", self.stdout)[1].splitlines()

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
    excuses.used.update(re.findall(r"(?m)^weft-lab: excused as a known issue: (.*)", done.stderr))
    return Run(done.returncode, done.stdout, done.stderr)


def children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


def lab(*words: str | Path, **options: object) -> Run:
    stock = any(str(word).startswith("--stock-provider") for word in words)
    if stock and not shutil.which("micromamba"):
        pytest.skip("the stock provider comes from conda-forge, and micromamba is not there")
    return command(LAB, *words, **options)


@dataclass(frozen=True)
class Suite:
    """One boot of the lab, whose guests print KTAP. It happens when a test first needs it.

    `cases` pins the names that must be reported, and `skips` those of them that must be skipped.
    In `options`, {output} stands for the suite's directory under build/test.
    """

    name: str
    # For `weft-lab run`, separated by spaces.
    options: str
    # A file in GUEST, and its arguments, separated by spaces.
    script: str
    cases: Sequence[str]
    skips: Collection[str] = ()
    # Left to `make test-full`.
    full: bool = False
    # It holds a driver to limits of time, so no other test may run beside it.
    alone: bool = False

    def __post_init__(self) -> None:
        assert SUITES.setdefault(self.name, self) is self, f"two suites are named {self.name}"

    @property
    def output(self) -> Path:
        """Holds the logs, and in nodeN/ what guest N left in $WEFT_OUTPUT."""
        return RESULTS / self.name

    @property
    def marks(self) -> list[pytest.MarkDecorator]:
        chosen = {"full": self.full, "alone": self.alone}
        marks = [getattr(pytest.mark, name) for name in chosen if chosen[name]]
        return [pytest.mark.xdist_group(self.name), *marks]

    def needed(self, test: Callable[..., None]) -> Callable[..., None]:
        """Decorate a test that reads this suite's results, so that it runs with the suite."""
        return reduce(lambda marked, mark: mark(marked), self.marks, test)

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
    def verdict(self) -> Verdict:
        ending = self.run.ending
        if not (folders := [path.parent for path in self.output.rglob("verdict.json")]):
            pytest.fail(ending, pytrace=False)
        return Verdict.load(folders[0])

    @cached_property
    def reports(self) -> dict[str, ktap.Report]:
        return {guest: ktap.parse(self.run.lines(guest)) for guest in self.run.guests}

    def results(self) -> list[ktap.Case]:
        """Every case to which a known issue may apply."""
        return [case for report in self.reports.values() for case in report.cases]

    def check_case(self, name: str) -> None:
        """A case passes if some guest reports it, and every guest that does says ok."""
        found = [case for case in self.results() if case.name == name]
        if not found:
            pytest.fail(f"no guest reported {name}\n{self.run.stderr}", pytrace=False)
        if wrong := excuses.unexpected(self.name, found):
            pytest.fail(f"{wrong}\nlogs: {self.output}", pytrace=False)
        reasons = [case.skip for case in found if case.skip is not None]
        if bool(reasons) != (name in self.skips):
            pinned = "be skipped" if name in self.skips else "pass"
            pytest.fail(f"{name} is pinned to {pinned}\n{found[0].log}", pytrace=False)
        if reasons:
            pytest.skip(reasons[0])

    def check_lab(self) -> None:
        """The lab found nothing wrong, and every known issue that is due here occurred."""
        # A script fails with its cases, which are judged one by one.
        expected = [1] * any(not case.ok for case in self.results())
        if self.verdict.problems or set(self.verdict.scripts.values()) - set(expected):
            pytest.fail(self.run.ending, pytrace=False)
        if gone := excuses.gone(self.name, self.verdict, self.results()):
            pytest.fail(f"known-issues.toml lists what no longer occurs: {gone}", pytrace=False)

    def check_run(self) -> None:
        """Beside that, the guests ran exactly the pinned cases."""
        self.check_lab()
        assert {case.name for case in self.results()} == set(self.cases)
        for guest, report in self.reports.items():
            assert len(report.cases) == (report.planned or 0), f"{guest} did not keep to its plan"


def suite_tests(*suites: Suite) -> Callable[..., None]:
    """Make a test of each pinned case, and one named SUITE-run of each boot as a whole."""
    parameters = [
        pytest.param(suite, case, id=f"{suite.name}-{case or 'run'}", marks=suite.marks)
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
