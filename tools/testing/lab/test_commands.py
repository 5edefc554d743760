# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Compare the firmware commands of ib_mthca and weft_arbel.

A model cannot feel a wrong reserved field or a wrong order, but a card may. So every difference
must be listed, with its reason, in Documentation/arbel-commands.rst.
"""

import json
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import cache

import pytest

from harness import CHECKOUT, GUEST, RESULTS, lab

PAGE = CHECKOUT / "Documentation/arbel-commands.rst"
PHASES = ("bring-up", "life", "removal")
THEIRS, OURS = "node0.0", "node1.0"

# What must be in both records, or there is nothing to compare.
LANDMARKS = {
    "bring-up": {"QUERY_FW", "INIT_HCA", "SW2HW_EQ", "NOP", "CONF_SPECIAL_QP", "INIT_IB"},
    "life": {"SW2HW_MPT", "RESIZE_CQ", "ARM_SRQ", "RTR2RTS_QP", "SQD2RTS_QP", "WRITE_MGM"},
    "removal": {"CLOSE_IB", "HW2SW_EQ", "CLOSE_HCA", "UNMAP_FA"},
}

# ib_core and IPoIB query the ports from work queues, at moments that vary from run to run.
UNORDERED = {"MAD_IFC"}

FAMILIES = ["arbel", pytest.param("sinai", marks=pytest.mark.full)]


@cache
def record(family):
    """Return {phase: {device: [command, ...]}} for the two drivers side by side."""
    output = RESULTS / f"commands-{family}"
    output.mkdir(parents=True, exist_ok=True)
    path = output / "commands.json"
    run = lab(
        *("run", "--node", family, "--node", family, "--in-tree-node", "0", "--no-sm"),
        *("--output", output, "--commands", path, GUEST / "qp_life.sh"),
    )
    assert run.status == 0, run.ending

    phases = defaultdict(lambda: defaultdict(list))
    phase = PHASES[0]
    for entry in map(json.loads, path.read_text().splitlines()):
        phase = entry.get("mark", phase)
        if "device" in entry:
            phases[phase][entry["device"]].append(entry)
    return phases


def values(commands, name):
    """Return {field: the values it takes, in order} over the commands of one name."""
    flat = [{**command, **command["fields"]} for command in commands if command["command"] == name]
    # An object's number may differ where the flags above it may not.
    for command in flat:
        command["in_flags"], command["in_modifier"] = divmod(command.get("in_modifier", 0), 1 << 24)
    fields = {field for command in flat for field in command} - {"device", "command", "fields"}
    return defaultdict(lambda: [0] * len(flat), {f: [c.get(f, 0) for c in flat] for f in fields})


def predecessors(commands, names):
    """Map each name to the one whose first use comes just before its own."""
    order = list(dict.fromkeys(c["command"] for c in commands if c["command"] in names))
    return dict(zip(order, [None, *order], strict=False))


def differences(theirs, ours):
    """Return {"COMMAND.aspect": (ib_mthca's, weft_arbel's)} for all that differs."""
    names = [{command["command"] for command in side} for side in (theirs, ours)]
    shared = names[0] & names[1]
    before = [predecessors(side, shared - UNORDERED) for side in (theirs, ours)]
    found = {}
    for name in names[0] | names[1]:
        a, b = values(theirs, name), values(ours, name)
        pairs = {"count": (len(a["status"]), len(b["status"]))}
        if name in shared:
            pairs["order"] = before[0].get(name), before[1].get(name)
            # Where the counts differ, the commands cannot be paired off.
            shape = list if len(a["status"]) == len(b["status"]) and name in before[0] else set
            pairs |= {field: (shape(a[field]), shape(b[field])) for field in {*a, *b}}
        found |= {f"{name}.{key}": pair for key, pair in pairs.items() if pair[0] != pair[1]}
    return found


def explained(phase):
    """Return the lists of patterns that the page has for a phase, each above its reason."""
    sections = re.split(r"(?m)^(.+)\n=+\n", PAGE.read_text())
    text = dict(zip(map(str.lower, sections[1::2]), sections[2::2], strict=True))
    terms = re.findall(r"(?m)^(``.*``)\n +\S", text["any phase"] + text[phase])
    return [re.findall(r"``(.+?)``", term) for term in terms]


def covers(patterns, name):
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def found(family, phase):
    return differences(record(family)[phase][THEIRS], record(family)[phase][OURS])


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("family", FAMILIES)
def test_every_difference_has_a_reason(family, phase):
    for device in THEIRS, OURS:
        assert LANDMARKS[phase] <= {command["command"] for command in record(family)[phase][device]}
    unexplained = [
        f"{name}: ib_mthca {theirs}, weft_arbel {ours}"
        for name, (theirs, ours) in sorted(found(family, phase).items())
        if not any(covers(patterns, name) for patterns in explained(phase))
    ]
    if unexplained:
        pytest.fail("\n".join(unexplained), pytrace=False)


def test_every_reason_still_applies():
    names = [name for phase in PHASES for name in found("arbel", phase)]
    for phase in PHASES:
        for patterns in explained(phase):
            assert any(covers(patterns, name) for name in names), patterns


def test_huge_pages_take_one_translation_each():
    page_sizes = {
        device: 4096 << command["fields"]["log_pages"]
        for device, commands in record("arbel")["life"].items()
        for command in commands
        if command["command"] == "SW2HW_MPT" and command["fields"]["length"] == 4 << 20
    }
    assert page_sizes[THEIRS] == 4096
    # The two pages may happen to lie side by side.
    assert page_sizes[OURS] in (2 << 20, 4 << 20)


def test_a_changed_field_count_or_order_is_noticed():
    def command(name, **fields):
        return {"device": "d", "command": name, "status": 0, "fields": fields}

    a, b = command("A", x=1), command("B")
    assert differences([a, b], [a, b]) == {}
    assert differences([a, b], [command("A", x=2), b]) == {"A.x": ([1], [2])}
    assert differences([a, b], [a, command("B", y=1)]) == {"B.y": ([0], [1])}
    assert differences([a, b], [a, b, b]) == {"B.count": (1, 2)}
    assert differences([a, b], [a]) == {"B.count": (1, 0)}
    assert set(differences([a, b], [b, a])) == {"A.order", "B.order"}
