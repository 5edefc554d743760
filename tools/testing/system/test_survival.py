# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One table of faults, for every family. Documentation/recovery.rst has what must follow."""

import json

import pytest

from harness import DEBUG, GUEST, Suite, lab, suite_tests

FAMILIES = ("arbel", "ionic", "hfi-dual", "cdma")
WITH_FIRMWARE = ("arbel", "ionic", "cdma")
WITH_KERNEL_QUEUES = ("arbel", "ionic", "hfi-dual")
INFINIBAND = ("arbel", "hfi-dual")

# In the place of an amount: a scenario that has none, and one that is left out.
ONCE, NEVER = "", None

# A scenario, the families that can have it, and its amount in the quick run and in the full one.
# The full run takes a boot for each group.
SCENARIOS = {
    "faults": (
        ("objects_have_details", FAMILIES, ONCE, ONCE),
        ("isolation", FAMILIES, ONCE, ONCE),
        ("replies_hold_nothing_unset", FAMILIES, ONCE, ONCE),
        ("lost_interrupts", FAMILIES, ONCE, ONCE),
        ("spurious_interrupts", FAMILIES, ONCE, ONCE),
        ("wild_entries", FAMILIES, ONCE, ONCE),
        ("firmware_death", FAMILIES, ONCE, ONCE),
        ("kernel_requests_at_death", WITH_KERNEL_QUEUES, NEVER, ONCE),
        ("command_never_ends", WITH_FIRMWARE, NEVER, ONCE),
        ("command_ends_late", WITH_FIRMWARE, NEVER, ONCE),
        ("surprise_removal", FAMILIES, ONCE, ONCE),
        ("function_reset", FAMILIES, NEVER, ONCE),
        ("unbinding_during_a_reset", FAMILIES, NEVER, ONCE),
        ("bus_error", FAMILIES, NEVER, ONCE),
        ("unbinding", FAMILIES, 1, 50),
        ("unbinding_under_an_agent", INFINIBAND, ONCE, ONCE),
        ("kunit", ("cdma",), NEVER, ONCE),
    ),
    "shortage": (
        ("locked_memory_runs_out", FAMILIES, NEVER, ONCE),
        ("verb_allocations", FAMILIES, NEVER, ONCE),
        ("verb_commands", WITH_FIRMWARE, ONCE, ONCE),
        ("verb_replies", FAMILIES, ONCE, ONCE),
        ("kills", FAMILIES, 10, 1000),
        ("objects_run_out", WITH_FIRMWARE, NEVER, ONCE),
        ("objects_run_out", ("hfi-dual",), NEVER, "srq"),  # the one kind that it has few of
    ),
    "probes": (
        ("probe_commands", WITH_FIRMWARE, NEVER, 1),  # one step in so many
        ("probe_allocations", FAMILIES, NEVER, 1),
    ),
    "noise": (
        ("stream", FAMILIES, 8, 1024),  # MiB
        ("fuzzing", FAMILIES, 5, 600),  # seconds, like the rest
        ("garbled_headers", ("hfi-dual",), 0, 600),
        ("garbled_headers", ("arbel",), 0, 0),
        ("garbled_mads", ("hfi-dual",), 3, 600),
        ("garbled_mads", ("arbel",), NEVER, 30),
    ),
}

QUICK = "--kernel-arg slub_debug=FZP --kernel-arg kfence.sample_interval=10"
# For tens of thousands of objects, of which each region waits for a grace period when it goes.
CROWD = "--memory 4G --cpus 1 --timeout 3600 --kernel-arg rcupdate.rcu_expedited=1"


def amounts(family, groups, *, full):
    return {
        name: amounts[full]
        for group in groups
        for name, families, *amounts in SCENARIOS[group]
        if family in families and amounts[full] is not NEVER
    }


def survival(family, name, options, setting, scenarios, *, full=True):
    guests = 2 if family in INFINIBAND or "stream" in scenarios else 1
    return Suite(
        f"survival-{family}-{name}",
        f"{f'--node {family} ' * guests} --selftests {options}",
        " ".join(["survival.sh", setting, *map("{}={}".format, scenarios, scenarios.values())]),
        list(scenarios),
        full=full,
    )


def quick(family):
    """It shares its host with other tests, and so only looks for hangs."""
    scenarios = amounts(family, reversed(SCENARIOS), full=False)
    return survival(family, "quick", f"--iommu {QUICK}", "slack=4", scenarios, full=False)


def thorough(family, group):
    scenarios = amounts(family, [group], full=True) | {"leaks": ONCE}
    # An emulated processor is much faster alone, and only the faults strike from outside.
    options = f"--iommu {DEBUG} --cpus {2 if group == 'faults' else 1}"
    return survival(family, f"debug-{group}", options, "slack=1", scenarios)


test_survival = suite_tests(
    *map(quick, FAMILIES),
    *(thorough(family, group) for family in FAMILIES for group in SCENARIOS),
    survival("hfi-dual", "exhaustion", f"{QUICK} {CROWD}", "slack=1", {"objects_run_out": ONCE}),
)


GOING_AWAY = ("unbinding", "firmware_death", "surprise_removal", "function_reset")
# The kernel's own drivers, each with the scenarios that it does not survive.
IN_TREE = {
    "arbel": (*GOING_AWAY, "command_never_ends", "lost_interrupts"),
    "ionic": ("command_never_ends", "surprise_removal", "lost_interrupts"),
    "hfi-dual": GOING_AWAY,
}
COMPARED = """
    unbinding firmware_death command_never_ends surprise_removal function_reset lost_interrupts
    spurious_interrupts stream kills
""".split()


@pytest.mark.full
@pytest.mark.parametrize(
    ("family", "scenario"),
    [
        (family, name)
        for family in IN_TREE
        for name in COMPARED
        if name in amounts(family, SCENARIOS, full=True)
    ],
)
def test_in_tree_is_as_documented(family, scenario):
    """Each has a boot to itself, since it may leave the guest unable to go on."""
    amount = amounts(family, SCENARIOS, full=False).get(scenario, ONCE)
    options = "--in-tree --iommu --timeout 240"
    suite = survival(
        family, f"in-tree-{scenario}", options, "slack=4 patience=150", {scenario: amount}
    )
    assert "the guests are up" in suite.run.stderr, suite.run.ending
    verdicts = [case.ok for case in suite.reports[suite.run.guests[-1]].cases]
    assert (verdicts != [True]) == (scenario in IN_TREE[family]), suite.run.ending


@pytest.mark.full
def test_shutdown_stops_every_adapter(tmp_path):
    record = tmp_path / "commands"
    options = ["--node", ",".join(FAMILIES), "--no-sm", "--commands", record]
    run = lab("run", *options, GUEST / "shutdown.sh")
    assert "reboot: Power down" in run.stderr, run.ending
    assert "violation" not in run.stderr
    assert "warned" not in run.stderr

    entries = [json.loads(line) for line in record.read_text().splitlines()]
    after = entries[entries.index({"mark": "shutdown"}) + 1 :]
    assert {entry["device"] for entry in after} == {f"node0.{n}" for n in range(len(FAMILIES))}
    assert {"CLOSE_HCA", "RESET", "DESTROY_AEQ"} <= {entry["command"] for entry in after}
