# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The lab fails a run for every report and violation but those that known-issues.toml lists."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import pytest

from weftlab import options
from weftlab.guests import Guest
from weftlab.verdict import TAINT_WARNING, Verdict


def judged(text, taints=0):
    verdict = Verdict()
    verdict.judge_kernel("node0", [f"[   15.403137] {line}" for line in text.split("\n")], taints)
    return verdict


def warning(message, place, *stack):
    lines = ["------------[ cut here ]------------", message, f"WARNING: CPU: 0 PID: 1 at {place}"]
    return "\n".join(
        [*lines, "Call Trace:", " <TASK>", *(f" {f}+0x1/0x2" for f in stack), " </TASK>"]
    )


OVERLAP = "DMA-API: weft_arbel 0000:01:00.0: cacheline tracking EEXIST, overlapping mappings"
CROWDED = "DMA-API: exceeded 7 overlapping mappings of cacheline 0x11e180"
ADD_ENTRY = "kernel/dma/debug.c:596 add_dma_entry+0x1/0x2"
SPANNING = "memcpy: detected field-spanning write (size 72)"
TWO_REGIONS = warning(OVERLAP, ADD_ENTRY, "debug_dma_map_sg", "ib_umem_get")
SHIFT = "UBSAN: shift-out-of-bounds in {}:1100:26\n {}+0x1/0x2"


@pytest.mark.parametrize(
    "text",
    [
        SHIFT.format("drivers/arbel/cmd.c", "mthca_QUERY_DEV_LIM"),
        SHIFT.format("linux/hw/mthca/mthca_cmd.c", "mthca_INIT_HCA"),
        "UBSAN: array-index-out-of-bounds in linux/hw/mthca/mthca_cmd.c:10:2",
        warning(SPANNING, "linux/sw/rdmavt/qp.c:1900 rvt_post_send+0x7e6/0x8a0"),
        warning("another reason", "linux/sw/rdmavt/qp.c:2041 rvt_post_send+0x7e6/0x8a0"),
        warning(OVERLAP, ADD_ENTRY, "debug_dma_map_page", "arbel_map_queue"),
        warning(CROWDED, ADD_ENTRY, "debug_dma_map_page", "arbel_map_queue"),
        # Neither of two reports lends its stack to the other.
        f"{warning(OVERLAP, ADD_ENTRY, 'arbel_map_queue')}\n{TWO_REGIONS}",
        f"{TWO_REGIONS}\n{warning(OVERLAP, ADD_ENTRY, 'arbel_map_queue')}",
        "WARNING: possible circular locking dependency detected",
        "DMAR: [DMA Write NO_PASID] Request device [01:00.0] fault addr 0x1000",
        "BUG kmalloc-64 (Not tainted): Poison overwritten",
        "INFO: task rmmod:12 blocked for more than 120 seconds.",
        "INFO: trying to register non-static key.",
        "irq 10: nobody cared",
    ],
)
def test_report_fails_the_run(text):
    (problem,) = judged(text).problems
    assert problem.removeprefix("the kernel of node0 warned: ") in text.split("\n")


@pytest.mark.parametrize(
    ("text", "issues"),
    [
        ("DMAR: IOMMU enabled", []),
        (TWO_REGIONS, ["dma-debug-overlapping-regions"]),
        (warning(CROWDED, ADD_ENTRY, "ib_umem_get"), ["dma-debug-many-regions"]),
        (warning(CROWDED, ADD_ENTRY, "hfi_tids_pin"), ["dma-debug-many-tids"]),
        (
            SHIFT.format("linux/hw/mthca/mthca_cmd.c", "mthca_QUERY_DEV_LIM"),
            ["mthca-oversized-shift"],
        ),
        (
            warning(SPANNING, "linux/sw/rdmavt/qp.c:2041 rvt_post_send+0x7e6/0x8a0"),
            ["rdmavt-field-spanning-write"],
        ),
    ],
)
def test_known_report_is_named(text, issues):
    assert judged(text) == Verdict(excused=issues)


def test_only_a_known_warning_excuses_its_taint():
    assert judged("all is well", TAINT_WARNING).problems
    assert not judged(TWO_REGIONS, TAINT_WARNING).problems
    assert judged(TWO_REGIONS, TAINT_WARNING | 1 << 7).problems


@pytest.mark.parametrize(
    ("line", "passes"),
    [
        ("known bug: node0.0: icm-unmapped-at-exit: text", True),
        ("violation: node0.0: icm-unmapped-at-exit: text", False),
        ("known bug: node0.0: icm-not-zeroed: text", False),
        ("cut off: node0.0: dma-without-bus-master: text", True),
        ("cut off: node0.0: dma-unmapped: text", False),
        ("known bug: node0.0: only-the-model-knows: text", False),
    ],
)
def test_a_model_excuses_only_what_is_listed(line, passes):
    verdict = Verdict()
    verdict.judge_models([line])
    assert verdict.problems == ([] if passes else [line])


def test_known_bugs_pass_only_while_their_driver_has_the_card():
    plan = options.parse(["shell", "--node", "arbel,arbel"])
    node = plan.nodes[0]
    guest = Guest(SimpleNamespace(plan=plan, logs=Path(), scratch=Path()), node)
    guest.adapters = dict(zip(("0000:01:00.0", "0000:02:00.0"), node.adapters, strict=True))
    requests = []

    async def handler(_guest, _verb, request):
        requests.append(request)

    for message in (
        "weft_arbel 0000:02:00.0: arbel1: firmware 5.3.0",
        "ib_mthca: Initializing 0000:02:00.0",
        "ib_mthca 0000:02:00.0: HCA FW version 5.3.0",
        "weft_arbel 0000:01:00.0: arbel0: firmware 5.3.0",
        "weft_arbel 0000:02:00.0: arbel1: firmware 5.3.0",
    ):
        asyncio.run(guest.follow_drivers(f"[   15.403137] {message}", handler))
    assert requests == ["tolerate node0.1 in-tree", "tolerate node0.1 none"]
