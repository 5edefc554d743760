# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft-sim: its own tests, and the checks on DMA, which take a guest's IOMMU."""

import re

import pytest

import ktap
from harness import GUEST, lab

UNIT_CASES = 142

# The cases that feed a parser with noise.
FUZZED = """
    arbel_blames_no_driver_for_bad_descriptors arbel_takes_any_packet
    ionic_program_cannot_cause_a_violation ionic_survives_random_commands
    ionic_takes_any_packet ionic_takes_any_ethernet_descriptor
    hfi_process_may_store_anything hfi_sdma_sends_or_halts hfi_takes_any_packet
    cdma_rubbish forged_packets_lose_no_request
""".split()


def test_unit_tests():
    run = lab("exec", "--distro", "tools", "make", "-sj2", "-C", "tools/testing/unit/sim", "check")
    report = ktap.parse(run.stdout.splitlines())
    assert run.status == 0, run.stdout + run.stderr
    assert [case.ok for case in report.cases] == [True] * UNIT_CASES


def with_clang(*words):
    packages = ("--package", "clang", "--package", "libclang-rt-dev")
    return lab("exec", "--distro", "tools", *packages, *words)


@pytest.fixture(scope="module")
def fuzzer():
    run = with_clang("make", "-sj2", "-C", "tools/testing/unit/sim", "fuzzer")
    assert run.status == 0, run.ending
    return "build/sim/weft-sim-fuzz"


@pytest.mark.parametrize(
    "amount", ["-runs=200", pytest.param("-max_total_time=60", marks=pytest.mark.full)]
)
@pytest.mark.parametrize("case", FUZZED)
def test_fuzzer_finds_nothing(fuzzer, case, amount):
    options = ["-seed=1", "-max_len=1024", "-len_control=0", "-timeout=60"]
    run = with_clang("env", f"CASE={case}", fuzzer, *options, "-artifact_prefix=build/sim/", amount)
    assert run.status == 0, run.ending
    # Its input must make a difference to what the model does.
    reached = [int(edges) for edges in re.findall(r"(?:INITED|DONE) +cov: (\d+)", run.stderr)]
    assert reached[0] < reached[1]
    print(run.stderr.splitlines()[-2:])


def test_stray_dma_is_refused_and_fails_the_run():
    run = lab("run", "--in-tree", "--iommu", "--no-sm", "--node", "arbel", GUEST / "stray_dma.py")
    assert run.lines("node0") == [
        "no-master 1 untouched",
        "mapped 0 written",
        "unmapped 1 untouched",
        "read-only 1 untouched",
    ], run.ending
    assert re.findall(r"violation: node0\.0: ([\w-]+):", run.stderr) == [
        "dma-without-bus-master",
        "dma-unmapped",
        "dma-direction",
    ]
    assert run.status != 0


@pytest.mark.full
def test_powering_off_under_traffic_is_no_violation():
    run = lab("run", "--in-tree", "--iommu", GUEST / "power-off.sh")
    assert "reboot: Power down" in run.stderr, run.ending
    assert "violation" not in run.stderr
