# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Comparing what an in-tree driver tells its card with what Weft's does.

A model cannot feel a wrong reserved field or a wrong order, but a card may. So FAMILY/commands.toml
lists every difference, with its reason and the values that Weft may send.
"""

import json
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache

import pytest

from harness import GUEST, RESULTS, SYSTEM, lab
from weftlab.families import ADAPTERS

PHASES = ("bring-up", "life", "removal")
THEIRS, OURS = "node0.0", "node1.0"


@dataclass(frozen=True)
class Difference:
    reason: str
    # For each pattern of COMMAND.aspect, what Weft may send where the other driver sends something
    # else. Each is a value, or a range with "from" and "to", and perhaps a "step" and the "bits"
    # that may be set. With none, Weft only leaves out some of the other's values.
    weft: Mapping[str, Sequence]
    phase: str | None = None
    # Only some runs show it.
    by_chance: bool = False


@dataclass(frozen=True)
class Comparison:
    # In Documentation/families.
    page: str
    models: Sequence[str]
    options: str
    script: str
    # For each phase, what must be in both records, or there is nothing to compare.
    landmarks: Mapping[str, str]
    differences: Sequence[Difference]
    # `make test` compares the first model.
    quick: bool = False
    # These are sent from work queues, at moments that vary from run to run.
    unordered: Sequence[str] = ()
    # These commands do unlike jobs, so each job is compared by itself: the field that names it,
    # and the names of its values.
    jobs: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)

    def with_job(self, entry):
        for key, names in self.jobs.get(entry["command"], {}).items():
            entry = entry | {"command": f"{entry['command']}:{names[entry['fields'][key]]}"}
        return entry

    def allows(self, phase, name, pair):
        rules = [
            allowed
            for difference in self.differences
            if difference.phase in (None, phase)
            for pattern, allowed in difference.weft.items()
            if fnmatchcase(name, pattern)
        ]
        return any(all(is_among(value, rule) for value in our_values(*pair)) for rule in rules)


def load(path):
    keys = tomllib.loads(path.read_text())
    return Comparison(**keys | {"differences": [Difference(**one) for one in keys["differences"]]})


COMPARISONS = {path.parent.name: load(path) for path in sorted(SYSTEM.glob("*/commands.toml"))}


def comparison_of(model):
    return COMPARISONS[ADAPTERS[model].name]


def needing(model, *values):
    """Return a test's parameters, so marked that it runs with the others of that record."""
    comparison = comparison_of(model)
    marks = [pytest.mark.xdist_group(f"commands-{model}")]
    if not comparison.quick or model != comparison.models[0]:
        marks.append(pytest.mark.full)
    return pytest.param(model, *values, marks=marks)


def is_among(value, allowed):
    def fits(one):
        if not isinstance(one, dict):
            return value == one
        span = range(one["from"], one["to"] + 1, one.get("step", 1))
        return value in span and not value & ~one.get("bits", value)

    return any(map(fits, allowed))


def our_values(theirs, ours):
    """Return what Weft sent in place of the other driver's values."""
    if isinstance(ours, list):
        return [value for other, value in zip(theirs, ours, strict=True) if value != other]
    return ours - theirs if isinstance(ours, set) else [ours]


@cache
def record(model):
    """Return {phase: {device: [command, ...]}} for the two drivers side by side."""
    comparison = comparison_of(model)
    output = RESULTS / f"commands-{model}"
    output.mkdir(parents=True, exist_ok=True)
    path = output / "commands.json"
    run = lab(
        *("run", "--node", model, "--node", model, "--in-tree-node", "0"),
        *comparison.options.split(),
        *("--output", output, "--commands", path, GUEST / comparison.script),
    )
    assert run.status == 0, run.ending

    phases = defaultdict(lambda: defaultdict(list))
    phase = PHASES[0]
    for entry in map(json.loads, path.read_text().splitlines()):
        phase = entry.get("mark", phase)
        if "device" in entry:
            phases[phase][entry["device"]].append(comparison.with_job(entry))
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
    return dict(zip(order, ["", *order], strict=False))


def differences(theirs, ours, unordered=()):
    """Return {"COMMAND.aspect": (theirs, ours)} for all that differs."""
    names = [{command["command"] for command in side} for side in (theirs, ours)]
    shared = names[0] & names[1]
    before = [predecessors(side, shared - set(unordered)) for side in (theirs, ours)]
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


def found(model, phase):
    sides = record(model)[phase]
    return differences(sides[THEIRS], sides[OURS], comparison_of(model).unordered)
