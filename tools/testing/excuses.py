# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Holding a suite's results against known-issues.toml."""

from collections.abc import Sequence

from weftlab import known, ktap
from weftlab.verdict import Verdict

# The names of the issues that the present test has relied on. conftest.py collects them.
used: set[str] = set()


def due(kind: str, suite: str) -> list[known.Issue]:
    return [issue for issue in known.of_kind(kind) if suite in issue.suites]


def explains(issue: known.Issue, case: ktap.Case) -> bool:
    if issue.kind == "skip":
        return case.skip is not None and issue.matches(case.skip)
    return not case.ok and issue.covers(case.name) and issue.matches(case.log)


def unexpected(suite: str, cases: Sequence[ktap.Case]) -> str:
    """Return the logs of the cases that failed or were skipped in a way that no issue explains."""
    issues = [*due("failure", suite), *known.of_kind("skip")]
    logs = []
    for case in cases:
        if not case.ok or case.skip is not None:
            names = [issue.name for issue in issues if explains(issue, case)]
            used.update(names)
            if not names:
                logs.append(case.log)
    return "\n".join(logs)


def gone(suite: str, verdict: Verdict, cases: Sequence[ktap.Case]) -> str:
    """Return the names of the issues that are due in a suite, and did not occur."""

    def occurred(issue: known.Issue) -> bool:
        match issue.kind:
            case "failure":
                failed = {case.name for case in cases if explains(issue, case)}
                return bool(failed) and failed == {c.name for c in cases if issue.covers(c.name)}
            case "skip":
                return any(explains(issue, case) for case in cases)
            case "omission":
                proofs = [case.ok for case in cases if issue.covers(case.name)]
                return all(proofs) and bool(proofs) == bool(issue.cases)
        return issue.name in verdict.excused

    issues = [issue for issue in known.ISSUES if suite in issue.suites]
    used.update(issue.name for issue in issues if occurred(issue))
    return ", ".join(issue.name for issue in issues if not occurred(issue))
