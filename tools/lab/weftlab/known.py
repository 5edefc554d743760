# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the lab and the tests excuse, as tools/testing/known-issues.toml lists it."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from . import CHECKOUT

PATH = CHECKOUT / "tools/testing/known-issues.toml"
KINDS = ("warning", "violation", "failure", "skip", "omission")


@dataclass(frozen=True)
class Issue:
    kind: str
    name: str
    whose: str
    symptom: str
    evidence: str
    # The suites that must meet it.
    suites: Sequence[str]
    # Regular expressions, all of which the report, the case's output or the reason must contain.
    match: Sequence[str] = ()
    # Patterns for the names of the cases that fail, or that prove an omission is still needed.
    cases: Sequence[str] = ()

    def matches(self, text: str) -> bool:
        return bool(self.match) and all(re.search(each, text, re.MULTILINE) for each in self.match)

    def covers(self, case: str) -> bool:
        return any(fnmatchcase(case, pattern) for pattern in self.cases)


ISSUES = [
    Issue(kind, name, **keys)
    for kind, entries in tomllib.loads(PATH.read_text()).items()
    for name, keys in entries.items()
]


def of_kind(kind: str) -> Iterator[Issue]:
    return (issue for issue in ISSUES if issue.kind == kind)


def find(kind: str, text: str) -> Issue | None:
    return next((issue for issue in of_kind(kind) if issue.matches(text)), None)
