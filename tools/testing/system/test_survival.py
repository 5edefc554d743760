# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One table of faults, for every family. Documentation/admin/recovery.rst has what must follow."""

import json
import re
from dataclasses import dataclass

import pytest

import excuses
from harness import DEBUG, GUEST, Suite, lab, suite_tests
from weftlab import ktap
from weftlab.families import OURS, Link

# In the place of an amount: a scenario that has none, and one that is left out.
ONCE, NEVER = "", None

# A scenario, what a family must have for it (or lack, after "!"), and its amount in the quick run
# and in the full one. The full run takes a boot for each group.
SCENARIOS = {
    "soak": (("soak", "", 15, 1200),),  # seconds
    "recovery": (
        ("names_outlast_a_recovery", "", ONCE, ONCE),
        ("names_are_taken_meanwhile", "", NEVER, ONCE),
        ("dying_repeatedly", "", NEVER, 10),  # seconds
        ("dying_after_each_start", "", NEVER, ONCE),
        ("refusal_in_a_recovery", "firmware", NEVER, ONCE),
        ("leaving_the_bus", "", NEVER, ONCE),
        ("unbinding_during_a_recovery", "", NEVER, ONCE),
        ("suspending", "", NEVER, ONCE),
    ),
    "faults": (
        ("objects_have_details", "", ONCE, ONCE),
        ("isolation", "", ONCE, ONCE),
        ("replies_hold_nothing_unset", "", ONCE, ONCE),
        ("lost_interrupts", "", ONCE, ONCE),
        ("spurious_interrupts", "", ONCE, ONCE),
        ("wild_entries", "", ONCE, ONCE),
        ("firmware_death", "", ONCE, ONCE),
        ("kernel_requests_at_death", "kernel-verbs", NEVER, ONCE),
        ("command_never_ends", "firmware", NEVER, ONCE),
        ("command_ends_late", "firmware", NEVER, ONCE),
        ("surprise_removal", "", ONCE, ONCE),
        ("function_reset", "", NEVER, ONCE),
        ("unbinding_during_a_reset", "", NEVER, ONCE),
        ("bus_error", "", NEVER, ONCE),
        ("non_fatal_bus_error", "", ONCE, ONCE),
        ("unbinding", "", 1, 50),
        ("unbinding_under_an_agent", "infiniband", ONCE, ONCE),
    ),
    "shortage": (
        ("locked_memory_runs_out", "", NEVER, ONCE),
        ("verb_allocations", "", NEVER, ONCE),
        ("verb_commands", "firmware", ONCE, ONCE),
        ("verb_replies", "", ONCE, ONCE),
        ("kills", "", 10, 1000),
        ("objects_run_out", "firmware", NEVER, ONCE),
        # Where no firmware limits them, that is the one kind of which there are few.
        ("objects_run_out", "!firmware", NEVER, "srq"),
    ),
    "probe-commands": (("probe_commands", "firmware", NEVER, 1),),  # one step in so many
    "probe-allocations": (("probe_allocations", "", NEVER, 1),),
    "noise": (
        ("stream", "", 8, 1024),  # MiB
        ("fuzzing", "", 5, 600),  # seconds, like the rest
    ),
    # Where the device parses packets, they test the model more than the driver.
    "garbling": (
        ("garbled_headers", "infiniband software-transport", 0, 600),
        ("garbled_headers", "infiniband !software-transport", 0, 0),
        ("garbled_mads", "infiniband software-transport", 3, 600),
        ("garbled_mads", "infiniband !software-transport", NEVER, 30),
    ),
}

# The known issue uverbs-lock-order turns lockdep off, so on the debug kernel this has its own boot.
FORK = {"unbinding_after_fork_and_mremap": ONCE}

QUICK = "--kernel-arg slub_debug=FZP --kernel-arg kfence.sample_interval=10"
# For tens of thousands of objects, of which each region waits for a grace period when it goes.
CROWD = "--memory 4G --cpus 1 --timeout 2400 --kernel-arg rcupdate.rcu_expedited=1"


def suits(family, needs):
    has = {*family.capabilities, family.link.value}
    return all((need.lstrip("!") in has) != need.startswith("!") for need in needs.split())


def amounts(family, groups, *, full):
    return {
        name: amounts[full]
        for group in groups
        for name, needs, *amounts in SCENARIOS[group]
        if suits(family, needs) and amounts[full] is not NEVER
    }


def survival(family, name, options, settings, scenarios, *, kind=Suite, **flags):
    own = family.survival
    guests = 2 if family.link is Link.INFINIBAND or "stream" in scenarios else 1
    settings = settings | {"inexhaustible": own.inexhaustible}
    for key in ("isolation", "replies", "fuzzing"):
        settings[f"own_{key}"] = ",".join(getattr(own, key))
    words = (f"{key}={value}" for key, value in (*settings.items(), *scenarios.items()))
    return kind(
        f"survival-{family.name}-{name}",
        f"{f'--node {own.model} ' * guests} --selftests {options}",
        " ".join(["survival.sh", *words]),
        list(scenarios),
        **{"full": True, **flags},
    )


def quick(family):
    """It shares its host with other tests, and so only looks for hangs."""
    scenarios = amounts(family, reversed(SCENARIOS), full=False) | FORK
    return survival(family, "quick", f"--iommu {QUICK}", {"slack": 4}, scenarios, full=False)


def thorough(family):
    for group in SCENARIOS:
        if scenarios := amounts(family, [group], full=True):
            # An emulated processor is much faster alone, and only these groups strike from outside.
            cpus = 2 if group in ("faults", "recovery", "soak") else 1
            # An IOMMU's own allocations double the steps of Arbel's probe, to over 500. Refused
            # commands unwind the same steps with the IOMMU on.
            plain = group == "probe-allocations" and suits(family, "firmware")
            iommu = "" if plain else "--iommu"
            options = f"{iommu} {DEBUG} --cpus {cpus}"
            scenarios["leaks"] = ONCE
            # The others' limit of 30 s is several times what a card needs on a busy host.
            alone = group == "faults"
            yield survival(family, f"debug-{group}", options, {}, scenarios, alone=alone)
    yield survival(family, "debug-fork", f"--iommu {DEBUG}", {"slack": 4}, FORK)
    model, case = family.survival.model, "two_cards_keep_their_names"
    options = f"--node {model},{model} --no-sm"
    yield Suite(f"survival-{family.name}-two", options, f"survival.sh {case}", [case], full=True)
    if suits(family, "!firmware"):
        yield survival(family, "exhaustion", f"{QUICK} {CROWD}", {}, {"objects_run_out": ONCE})


test_survival = suite_tests(*map(quick, OURS), *(each for one in OURS for each in thorough(one)))


@dataclass(frozen=True)
class InTree(Suite):
    """One scenario, after which a kernel's own driver may leave the guest unable to go on."""

    def check_run(self):
        (name,) = self.cases
        if not excuses.due("failure", self.name):
            self.check_case(name)
            super().check_run()
            return
        # The case may never end, so all that the run says stands for its output.
        survived = [case.ok for case in self.results()] == [True]
        consoles = "".join(path.read_text() for path in self.output.glob("*.console.log"))
        case = ktap.Case(name, survived, None, self.run.stdout + self.run.stderr + consoles)
        assert not excuses.gone(self.name, self.verdict, [case]), self.run.ending


COMPARED = """
    unbinding firmware_death command_never_ends surprise_removal function_reset lost_interrupts
    spurious_interrupts stream kills
""".split()


def in_tree(family):
    for name in COMPARED:
        if name in amounts(family, SCENARIOS, full=True):
            scenario = {name: amounts(family, SCENARIOS, full=False).get(name, ONCE)}
            # The stack of a task that hangs shows what it waits for.
            options = "--in-tree --iommu --timeout 180"
            options += " --kernel-arg sysctl.kernel.hung_task_timeout_secs=40"
            settings = {"slack": 4, "timeout": 150}
            suite = survival(family, f"in-tree-{name}", options, settings, scenario, kind=InTree)
            yield pytest.param(suite, id=f"{family.name}-{name}", marks=suite.marks)


@pytest.mark.parametrize("suite", [each for one in OURS if one.in_tree for each in in_tree(one)])
def test_in_tree_is_as_documented(suite):
    suite.check_run()


@pytest.mark.full
def test_shutdown_stops_every_adapter(tmp_path):
    record = tmp_path / "commands"
    adapters = ",".join(family.survival.model for family in OURS)
    run = lab("run", "--node", adapters, "--no-sm", "--commands", record, GUEST / "shutdown.sh")
    assert "reboot: Power down" in run.stderr, run.ending
    assert "violation" not in run.stderr
    assert "warned" not in run.stderr

    entries = [json.loads(line) for line in record.read_text().splitlines()]
    after = entries[entries.index({"mark": "shutdown"}) + 1 :]
    for number, family in enumerate(OURS):
        commands = {entry["command"] for entry in after if entry["device"] == f"node0.{number}"}
        assert family.survival.shutdown in commands


@pytest.mark.full
def test_stuck_consumer_leaves_every_adapter_idle_at_shutdown(tmp_path):
    models = [family.survival.model for family in OURS]
    options = ["--node", models[0], "--node", ",".join(models), "--no-sm", "--selftests"]
    run = lab("run", *options, "--output", tmp_path, GUEST / "shutdown_stuck.sh", str(len(models)))
    before, after = (counts.split() for counts in re.findall(r"objects \w+: (.*)", run.stdout))
    assert "0" not in before
    assert after == ["0"] * len(models), run.ending
    assert "System halted" in (tmp_path / "node1.console.log").read_text()
    assert "violation" not in run.stderr
    assert "warned" not in run.stderr
