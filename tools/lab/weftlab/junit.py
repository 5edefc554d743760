# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A run's results as JUnit XML, which CI services display."""

import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from . import ktap
from .verdict import Verdict

NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
# The end of a case's output. CI services refuse files of more than a few megabytes.
KEPT_CHARACTERS = 1 << 16


def _text(text: str) -> str:
    return NOT_XML.sub("\N{REPLACEMENT CHARACTER}", text[-KEPT_CHARACTERS:])


def _add_case(suite: ElementTree.Element, name: str, log: str, **outcomes: str | None) -> None:
    """`outcomes` has the reason for a failure or for a skip."""
    case = ElementTree.SubElement(suite, "testcase", classname=suite.attrib["name"])
    case.set("name", _text(name))
    for tag, message in outcomes.items():
        if message is not None:
            ElementTree.SubElement(case, tag, message=_text(message))
    ElementTree.SubElement(case, "system-out").text = _text(log)


def _add_guest(suite: ElementTree.Element, output: str, failure: str | None) -> None:
    report = ktap.parse(output.splitlines())
    for case in report.cases:
        if case.ok:
            _add_case(suite, case.name, case.log, skipped=case.skip)
        else:
            _add_case(suite, case.name, case.log, failure="not ok")
    if report.planned not in (None, len(report.cases)):
        failure = f"{len(report.cases)} of {report.planned} cases ran"
    elif not all(case.ok for case in report.cases):
        return
    if failure or not report.cases:
        _add_case(suite, "script", output, failure=failure)


def write(path: Path, verdict: Verdict, outputs: Mapping[str, str], unfinished: set[str]) -> None:
    """Write a case for each guest or for each of its KTAP lines, and one for the lab's checks."""
    suites = ElementTree.Element("testsuites", name="weft-lab")
    for guest, output in outputs.items():
        failure = "did not finish" if guest in unfinished else None
        if guest in verdict.scripts:
            failure = f"returned {verdict.scripts[guest]}"
        _add_guest(ElementTree.SubElement(suites, "testsuite", name=guest), output, failure)
    problems = "\n".join(verdict.problems)
    lab = ElementTree.SubElement(suites, "testsuite", name="lab")
    _add_case(lab, "verdict", problems, failure=problems.partition("\n")[0] or None)

    for element in (suites, *suites):
        for count, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            element.set(count, str(len(list(element.iter(tag)))))
    ElementTree.indent(suites)
    ElementTree.ElementTree(suites).write(path, encoding="utf-8", xml_declaration=True)
