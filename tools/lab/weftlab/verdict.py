# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What went wrong in a run, from the logs of its kernels and models."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from . import known

FILE = "verdict.json"
SHOWN_VIOLATIONS = 10
LET_PASS = ("known bug:", "cut off:")
TAINT_WARNING = 1 << 9

HEADLINE = re.compile(
    r"""
    WARNING: | BUG\b | kernel\ BUG | Oops | Kernel\ panic | UBSAN: | general\ protection
    | watchdog:\ BUG | INFO:\ task\ .*\ blocked | rcu:\ INFO: | irq\ \d+:\ nobody\ cared
    | INFO:\ trying\ to\ register\ non-static | DMAR:\ \[(DMA|INTR)
    """,
    re.VERBOSE,
)
TRAFFIC = re.compile(r"traffic: (\S+): sent=(\d+) received=(\d+)")
KERNEL_LINE = re.compile(r"\[[\s\d.]+\] (.*)")
REPORT_START = "[ cut here ]"
REPORT_END = re.compile(r"</TASK>|---\[ end trace")
# WARN() prints its own message between the start and the headline.
LINES_BEFORE_HEADLINE = 3


def kernel_reports(console: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the headline and the whole text of each report, without the times."""
    lines = [found[1] for found in map(KERNEL_LINE.match, console) if found]
    starts = [i for i, line in enumerate(lines) if HEADLINE.match(line)]
    for earlier, start, later in zip(
        [-1, *starts], starts, [*starts[1:], len(lines)], strict=False
    ):
        before = range(max(start - LINES_BEFORE_HEADLINE, earlier + 1), start)
        first = next((i for i in before if REPORT_START in lines[i]), start)
        end = next((i for i in range(start, later) if REPORT_END.search(lines[i])), later)
        yield lines[start], "\n".join(lines[first:end])


@dataclass
class Verdict:
    # By guest, the status of each script that failed.
    scripts: dict[str, int] = field(default_factory=dict)
    # All else that fails the run.
    problems: list[str] = field(default_factory=list)
    # The names of the known issues that would have failed it.
    excused: list[str] = field(default_factory=list)
    # By adapter, the bytes that it has "sent" and "received" by RDMA.
    traffic: dict[str, dict[str, int]] = field(default_factory=dict)
    # The core files of the programs that crashed, which alone does not fail it.
    crashes: list[str] = field(default_factory=list)

    def _excuse(self, issue: known.Issue) -> None:
        if issue.name not in self.excused:
            self.excused.append(issue.name)

    def judge_kernel(self, guest: str, console: Iterable[str], taints: int = 0) -> None:
        complaint = None
        for headline, text in kernel_reports(console):
            if issue := known.find("warning", text):
                self._excuse(issue)
                if headline.startswith("WARNING:"):
                    taints &= ~TAINT_WARNING
            else:
                complaint = complaint or headline
        if complaint or taints:
            complaint = complaint or f"its taint flags are {taints}"
            self.problems.append(f"the kernel of {guest} warned: {complaint}")

    def judge_models(self, log: Sequence[str]) -> None:
        """The models say what they let pass, and each such line must be on our list."""
        violations = []
        for line in log:
            if moved := TRAFFIC.fullmatch(line):
                self.traffic[moved[1]] = {"sent": int(moved[2]), "received": int(moved[3])}
            elif line.startswith(LET_PASS) and (issue := known.find("violation", line)):
                self._excuse(issue)
            elif line.startswith(("violation:", *LET_PASS)):
                violations.append(line)
        self.problems += violations[:SHOWN_VIOLATIONS]
        if more := violations[SHOWN_VIOLATIONS:]:
            self.problems.append(f"and {len(more)} more violations")

    def excuses(self) -> list[str]:
        return [f"excused as a known issue: {name}" for name in self.excused]

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / FILE).read_text()))
