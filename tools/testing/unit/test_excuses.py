# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A known issue excuses its own symptom alone, and fails a suite once it has gone."""

import pytest

import excuses
from harness import CHECKOUT, command
from weftlab import known
from weftlab.ktap import Case
from weftlab.verdict import Verdict

FAILURE = known.Issue("failure", "f", "", "", "", ["suite-1"], ["timed out"], ["unbind*"])
SKIP = known.Issue("skip", "s", "", "", "", ["suite-1"], ["^no such feature$"])
WARNING = known.Issue("warning", "w", "", "", "", ["suite-1"], ["WARNING"])

TIMES_OUT = Case("unbinding", False, None, "# the unbind timed out")
SKIPPED = Case("atomics", True, "no such feature", "")
WARNED = Verdict(excused=["w"])


@pytest.fixture
def _issues(monkeypatch):
    monkeypatch.setattr(known, "ISSUES", [FAILURE, SKIP, WARNING])
    monkeypatch.setattr(excuses, "used", set())


@pytest.mark.usefixtures("_issues")
@pytest.mark.parametrize(
    ("suite", "case"),
    [
        ("suite-1", Case("unbinding", False, None, "# the data differ")),
        ("suite-1", Case("reset", False, None, "# the reset timed out")),
        ("another", TIMES_OUT),
        ("suite-1", Case("atomics", True, "no such feature today", "log")),
    ],
)
def test_another_failure_or_skip_is_not_excused(suite, case):
    assert excuses.unexpected(suite, [SKIPPED, case]) == case.log
    assert excuses.unexpected("suite-1", [TIMES_OUT, SKIPPED]) == ""
    excuses.used.clear()


@pytest.mark.usefixtures("_issues")
@pytest.mark.parametrize(
    ("verdict", "cases", "gone"),
    [
        (WARNED, [TIMES_OUT, SKIPPED], ""),
        (Verdict(), [TIMES_OUT, SKIPPED], "w"),
        (WARNED, [TIMES_OUT], "s"),
        (WARNED, [SKIPPED], "f"),
        (WARNED, [Case("unbinding", True, None, ""), SKIPPED], "f"),
        (WARNED, [Case("unbinding", False, None, "# the data differ"), SKIPPED], "f"),
        (WARNED, [TIMES_OUT, Case("unbinding_twice", True, None, ""), SKIPPED], "f"),
    ],
)
def test_an_issue_that_has_gone_is_named(verdict, cases, gone):
    assert excuses.gone("suite-1", verdict, cases) == gone
    assert excuses.used == {"f", "s", "w"} - {gone}
    excuses.used.clear()


@pytest.mark.parametrize(
    ("cases", "gone"),
    [([Case("sleeps", True, None, "")], ""), ([Case("sleeps", False, None, "")], "o"), ([], "o")],
)
def test_an_omission_needs_its_proof(monkeypatch, cases, gone):
    omission = known.Issue("omission", "o", "", "", "", ["suite-1"], cases=["sleeps"])
    monkeypatch.setattr(known, "ISSUES", [omission])
    monkeypatch.setattr(excuses, "used", set())
    assert excuses.gone("suite-1", Verdict(), cases) == gone
    excuses.used.clear()


@pytest.mark.parametrize("issue", known.ISSUES, ids=lambda issue: issue.name)
def test_issue_is_narrow(issue):
    assert issue.kind in known.KINDS
    assert all((issue.whose, issue.symptom, issue.evidence))
    assert issue.kind == "omission" or issue.match
    assert not issue.matches("")
    assert issue.kind != "failure" or issue.cases
    # No suite can notice the end of what depends on the host, or on chance.
    unpinned = ("no-micromamba", "cut-off-device-tries-dma", "ionic-rdma-resets-new-firmware")
    assert issue.suites or issue.name in unpinned


def test_every_suite_that_an_issue_names_exists():
    program = """if True:
        import pytest, harness
        pytest.main(["--collect-only", "--full", "tools/testing/system"])
        print("== suites", *harness.SUITES, sep="\\n")
    """
    path = ":".join(str(CHECKOUT / folder) for folder in ("tools/lab", "tools/testing"))
    suites = command("env", f"PYTHONPATH={path}", "/usr/bin/python3", "-c", program).section(
        "suites"
    )
    assert {name for issue in known.ISSUES for name in issue.suites} - set(suites) == set()


def test_generated_files_are_current():
    run = command("tools/lab/generate", "--check")
    assert run.status == 0, run.ending
