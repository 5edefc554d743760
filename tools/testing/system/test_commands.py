# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Compare what each in-tree driver tells its card with what Weft's does.

A model cannot feel a wrong reserved field or a wrong order, but a card may. So every difference
must be listed, with its reason, in Documentation/FAMILY-commands.rst. TrueScale has no firmware, so
there the commands are writes to SerDes and link registers, and the page is hfi-registers.rst.
"""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial

import pytest

from harness import CHECKOUT, GUEST, RESULTS, lab

PHASES = ("bring-up", "life", "removal")
THEIRS, OURS = "node0.0", "node1.0"
# From enum ib_qp_attr_mask.
QP_QKEY, QP_PATH_MTU, QP_DEST_QPN = 1 << 6, 1 << 8, 1 << 20
# From include/weft/hw/hfi_regs.h.
LINK_A_ENABLE, LINK_A_MAX_DWORDS = 1 << 61, 0x7FF << 21
# 190 to the SerDes, one for the loss-of-signal detector, and three for adaptation.
RECIPE_WRITES = 194


@dataclass(frozen=True)
class Family:
    page: str
    options: str
    # For each phase, what must be in both records, or there is nothing to compare.
    landmarks: tuple[str, str, str]
    script: str = "qp_life.sh"


ARBEL = Family(
    "arbel-commands.rst",
    "--no-sm",
    (
        "QUERY_FW INIT_HCA SW2HW_EQ NOP CONF_SPECIAL_QP INIT_IB",
        "SW2HW_MPT RESIZE_CQ ARM_SRQ RTR2RTS_QP SQD2RTS_QP WRITE_MGM",
        "CLOSE_IB HW2SW_EQ CLOSE_HCA UNMAP_FA",
    ),
)
IONIC = Family(
    "ionic-commands.rst",
    "--stock-provider --cpus 4",
    (
        "IDENTIFY LIF_INIT Q_INIT:tx RDMA_CREATE_EQ RDMA_CREATE_ADMINQ CREATE_QP",
        "CREATE_CQ CREATE_MR CREATE_AH CREATE_QP MODIFY_QP QUERY_QP DESTROY_QP",
        "Q_CONTROL:tx RDMA_RESET_LIF LIF_RESET RESET",
    ),
)
HFI = Family(
    "hfi-registers.rst",
    "--no-sm",
    (
        "SERDES SERDES_CONTROL TX_TABLE ADAPT_OFF CREDITS PCS LINK_A LINK_B LINK_C HEARTBEAT_GUID",
        "SERDES SERDES_CONTROL TX_TABLE ADAPT_OFF CREDITS PCS LINK_A LINK_B",
        "PCS LINK_A",
    ),
    "link_life.sh",
)
FAMILIES = {
    "arbel": ARBEL,
    "sinai": ARBEL,
    "ionic": IONIC,
    "ionic-v1": IONIC,
    "hfi": HFI,
    "hfi-dual": HFI,
}
# The ionic comparison needs Weft built for one more kernel, which takes minutes.
MODELS = {
    model: pytest.param(model, marks=[] if model == "arbel" else [pytest.mark.full])
    for model in FAMILIES
}

# These are sent from work queues, at moments that vary from run to run.
UNORDERED = {"MAD_IFC", "RX_FILTER_ADD", "RX_FILTER_DEL", "RX_MODE_SET"}
# A reason with these words is for a difference that only some runs show.
BY_CHANCE = "may or may not"

# These commands do unlike jobs, so each job is compared by itself: the field that names it, and
# the names of its values.
QUEUES = ("qtype", "admin notify rx tx")
ATTRIBUTES = ("attribute", "state name mtu mac features rss")
JOBS = {
    **dict.fromkeys(("Q_IDENTIFY", "Q_INIT", "Q_CONTROL"), QUEUES),
    **dict.fromkeys(("LIF_GETATTR", "LIF_SETATTR"), ATTRIBUTES),
}


def with_job(entry):
    if entry["command"] not in JOBS:
        return entry
    field, names = JOBS[entry["command"]]
    return entry | {"command": f"{entry['command']}:{names.split()[entry['fields'][field]]}"}


@cache
def record(model):
    """Return {phase: {device: [command, ...]}} for the two drivers side by side."""
    output = RESULTS / f"commands-{model}"
    output.mkdir(parents=True, exist_ok=True)
    path = output / "commands.json"
    run = lab(
        *("run", "--node", model, "--node", model, "--in-tree-node", "0"),
        *FAMILIES[model].options.split(),
        *("--output", output, "--commands", path, GUEST / FAMILIES[model].script),
    )
    assert run.status == 0, run.ending

    phases = defaultdict(lambda: defaultdict(list))
    phase = PHASES[0]
    for entry in map(json.loads, path.read_text().splitlines()):
        phase = entry.get("mark", phase)
        if "device" in entry:
            phases[phase][entry["device"]].append(with_job(entry))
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
    """Return {"COMMAND.aspect": (theirs, ours)} for all that differs."""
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


def explained(model, phase):
    """Return {reason: patterns} for the differences that the page allows in a phase."""
    page = CHECKOUT / "Documentation" / FAMILIES[model].page
    sections = re.split(r"(?m)^(.+)\n=+\n", page.read_text())
    text = dict(zip(map(str.lower, sections[1::2]), sections[2::2], strict=True))
    terms = re.findall(r"(?m)^(``.*``)\n((?: +\S.*\n)+)", text["any phase"] + text[phase])
    return {" ".join(reason.split()): re.findall(r"``(.+?)``", term) for term, reason in terms}


def covers(patterns, name):
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def found(model, phase):
    return differences(record(model)[phase][THEIRS], record(model)[phase][OURS])


@pytest.mark.parametrize("phase", PHASES)
# The writes for two ports interleave by chance, so those are compared port by port below.
@pytest.mark.parametrize("model", [MODELS[model] for model in MODELS if model != "hfi-dual"])
def test_every_difference_has_a_reason(model, phase):
    landmarks = set(FAMILIES[model].landmarks[PHASES.index(phase)].split())
    for device in THEIRS, OURS:
        assert landmarks <= {command["command"] for command in record(model)[phase][device]}
    unexplained = [
        f"{name}: in-tree {theirs}, Weft {ours}"
        for name, (theirs, ours) in sorted(found(model, phase).items())
        if not any(covers(patterns, name) for patterns in explained(model, phase).values())
    ]
    if unexplained:
        pytest.fail("\n".join(unexplained), pytrace=False)


@pytest.mark.parametrize("model", [MODELS["arbel"], MODELS["ionic"], MODELS["hfi"]])
def test_every_reason_still_applies(model):
    names = [name for phase in PHASES for name in found(model, phase)]
    for phase in PHASES:
        for reason, patterns in explained(model, phase).items():
            assert BY_CHANCE in reason or any(covers(patterns, name) for name in names), patterns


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


@pytest.mark.full
@pytest.mark.parametrize(
    ("field", "bits", "expected"),
    [
        ("mtu_shift", QP_PATH_MTU, [10] * 4),
        ("qkey_or_peer", QP_QKEY | QP_DEST_QPN, [0xABCDE] * 4 + [0x11223344]),
    ],
)
def test_ionic_attributes_that_the_mask_names(field, bits, expected):
    for device in THEIRS, OURS:
        sent = values(record("ionic")["life"][device], "MODIFY_QP")
        assert [v for v, mask in zip(sent[field], sent["mask"], strict=True) if mask & bits] == (
            expected
        )


@pytest.mark.full
def test_ionic_templates_have_the_adapters_own_address():
    for device in THEIRS, OURS:
        station = values(record("ionic")["bring-up"][device], "RX_FILTER_ADD")["mac"][0]
        for name in "CREATE_AH", "MODIFY_QP":
            sources = values(record("ionic")["life"][device], name)["header.smac"]
            assert [source for source in sources if source] == [station] * 4


def port_writes(model, device, port, *names):
    """Return (register, index, fields) for a TrueScale port's writes to these, in all phases."""
    return [
        (write["command"], write["in_modifier"], write["fields"])
        for phase in PHASES
        for write in record(model)[phase][device]
        if write["command"] in names and write["op_modifier"] == port
    ]


@pytest.mark.full
@pytest.mark.parametrize(("model", "port"), [("hfi", 0), ("hfi-dual", 0), ("hfi-dual", 1)])
def test_a_truescale_link_is_set_up_alike(model, port):
    def settings(device):
        writes = partial(port_writes, model, device, port)
        link_a = {fields["value"] for _, _, fields in writes("LINK_A")}
        return {
            "serdes": writes("SERDES", "CREDITS"),
            "recipe": writes("SERDES", "SERDES_CONTROL", "ADAPT_OFF")[:RECIPE_WRITES],
            "table": {index: fields for _, index, fields in writes("TX_TABLE")},
            "link": {value & ~LINK_A_MAX_DWORDS for value in link_a if value & LINK_A_ENABLE},
        }

    theirs = settings(THEIRS)
    assert len(theirs["recipe"]) == RECIPE_WRITES
    assert len(theirs["table"]) == 3 * 16
    assert settings(OURS) == theirs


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
