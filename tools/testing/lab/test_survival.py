# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One table of faults, for every family. Documentation/faults.rst says what each must lead to."""

import json

import pytest

from harness import GUEST, Suite, lab, suite_tests

FAMILIES = ("arbel", "ionic", "hfi-dual", "cdma")
WITH_FIRMWARE = ("arbel", "ionic", "cdma")
WITH_KERNEL_QUEUES = ("arbel", "ionic", "hfi-dual")
INFINIBAND = ("arbel", "hfi-dual")

# In the place of an amount: a scenario that has none, and one that is left out.
ONCE, NEVER = "", None

# A scenario, the families that can have it, and its amount in the quick run and in the full one.
SCENARIOS = (
    ("stream", FAMILIES, 8, 1024),  # MiB
    ("objects_have_details", FAMILIES, ONCE, ONCE),
    ("lost_interrupts", FAMILIES, ONCE, ONCE),
    ("spurious_interrupts", FAMILIES, ONCE, ONCE),
    ("wild_entries", FAMILIES, ONCE, ONCE),
    ("garbled_headers", INFINIBAND, 1, 20),  # hundreds of messages of each kind
    ("locked_memory_runs_out", FAMILIES, NEVER, ONCE),
    ("domains_run_out", FAMILIES, NEVER, ONCE),
    ("verb_allocations", FAMILIES, NEVER, ONCE),
    ("verb_commands", WITH_FIRMWARE, ONCE, ONCE),
    ("kills", FAMILIES, 10, 1000),
    ("fuzzing", FAMILIES, 5, 600),  # seconds
    ("unbinding", FAMILIES, 1, 50),
    ("firmware_death", FAMILIES, ONCE, ONCE),
    ("kernel_requests_at_death", WITH_KERNEL_QUEUES, NEVER, ONCE),
    ("command_never_ends", WITH_FIRMWARE, NEVER, ONCE),
    ("command_ends_late", WITH_FIRMWARE, NEVER, ONCE),
    ("surprise_removal", FAMILIES, ONCE, ONCE),
    ("function_reset", FAMILIES, NEVER, ONCE),
    ("bus_error", FAMILIES, NEVER, ONCE),
    ("probe_allocations", FAMILIES, NEVER, 1),  # one step in so many
    ("probe_commands", WITH_FIRMWARE, NEVER, 1),
    ("kunit", ("cdma",), NEVER, ONCE),
    ("leaks", FAMILIES, NEVER, ONCE),
)

QUICK = "--kernel-arg slub_debug=FZP --kernel-arg kfence.sample_interval=10"
FULL = "--distro debug --memory 2G --timeout 3400"


def survival(family, *, full):
    amounts = {
        name: amounts[full]
        for name, families, *amounts in SCENARIOS
        if family in families and amounts[full] is not NEVER
    }
    # The quick run shares its host with other tests, and so only looks for hangs.
    script = f"survival.sh slack={1 if full else 4}"
    return Suite(
        f"survival-{family}-{'debug' if full else 'quick'}",
        f"--node {family} --node {family} --iommu --selftests {FULL if full else QUICK}",
        " ".join([script, *(f"{name}={amount}" for name, amount in amounts.items())]),
        list(amounts),
        full=full,
    )


test_survival = suite_tests(
    *(survival(family, full=full) for family in FAMILIES for full in (False, True))
)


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
