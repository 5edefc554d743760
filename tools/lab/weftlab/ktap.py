# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Reading KTAP, the kernel's format for test results."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_RESULT = re.compile(r"(?P<verdict>ok|not ok) \d+ (?:- )?(?P<name>.*?)(?: # (?P<directive>.*))?")
_PLAN = re.compile(r"1\.\.(\d+)(?: .*)?")


@dataclass(frozen=True)
class Case:
    name: str
    ok: bool
    # The reason, if the case was skipped.
    skip: str | None
    # What was printed since the case before.
    log: str


@dataclass
class Report:
    planned: int | None = None
    cases: list[Case] = field(default_factory=list)


def parse(lines: Iterable[str]) -> Report:
    """Read the outermost level. Nested results end up in the log of the case that holds them."""
    report = Report()
    log = []
    for line in lines:
        log.append(line)
        if plan := _PLAN.fullmatch(line):
            report.planned = (report.planned or 0) + int(plan[1])
        elif result := _RESULT.fullmatch(line):
            word, _, reason = (result["directive"] or "").partition(" ")
            skip = reason if word.upper() == "SKIP" else None
            report.cases.append(
                Case(result["name"], result["verdict"] == "ok", skip, "\n".join(log))
            )
            log = []
    return report
