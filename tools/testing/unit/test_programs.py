# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The unit test programs in C, of which each folder with a unit.mk is one, and the fuzzer."""

import re
from functools import cache
from pathlib import Path

import pytest

from harness import CHECKOUT, lab
from weftlab import ktap

UNIT = Path(__file__).resolve().parent
MAKE = ("make", "-sj2", "-C", UNIT.relative_to(CHECKOUT))
SUITES = sorted(path.parent.name for path in UNIT.glob("*/unit.mk"))


def declared(suite, macro="(?:FUZZ_)?TEST"):
    """Return the cases in a folder's tables. Reading the source needs no build to collect them."""
    source = "".join(path.read_text() for path in sorted((UNIT / suite).glob("*.c")))
    return re.findall(rf"\b{macro}\((\w+),", source)


def builds(suite):
    """Yield each root and seed, with its marks. Users build a library on older systems too."""
    if (CHECKOUT / "tools/lib" / suite).is_dir():
        yield "debian13", 1, []
        yield "debian12", 2, [pytest.mark.full]
    else:
        yield "tools", 1, []


@cache
def run_suite(suite, distro, seed):
    settings = [f"O=../../../build/unit-{distro}", "RDMA_CORE=/usr/src/rdma-core", f"SEED={seed}"]
    run = lab("exec", "--distro", distro, *MAKE, *settings, f"check-{suite}")
    return run, ktap.parse(run.stdout.splitlines())


@pytest.mark.parametrize(
    ("suite", "distro", "seed", "name"),
    [
        pytest.param(suite, distro, seed, name, id=f"{suite}-{distro}-{name}", marks=marks)
        for suite in SUITES
        for distro, seed, marks in builds(suite)
        for name in declared(suite)
    ],
)
def test_case(suite, distro, seed, name):
    run, report = run_suite(suite, distro, seed)
    found = [case for case in report.cases if case.name == name]
    assert len(found) == 1, run.ending
    assert found[0].ok, f"{found[0].log}\n{run.stderr}"
    # These need nothing that a machine could lack.
    assert found[0].skip is None


@pytest.mark.parametrize(
    ("suite", "distro", "seed"),
    [
        pytest.param(suite, distro, seed, id=f"{suite}-{distro}", marks=marks)
        for suite in SUITES
        for distro, seed, marks in builds(suite)
    ],
)
def test_program_runs_all_of_its_cases(suite, distro, seed):
    run, report = run_suite(suite, distro, seed)
    assert run.status == 0, run.ending
    assert report.planned
    assert report.planned == len(report.cases)
    assert sorted(case.name for case in report.cases) == sorted(declared(suite))


def test_no_folder_of_cases_is_left_out():
    with_cases = [path.name for path in sorted(UNIT.iterdir()) if declared(path.name)]
    assert with_cases == SUITES
    assert declared("sim", "FUZZ_TEST")


# Its one argument is the pattern. The first letter of a case's name says what the case does.
EVERY_OUTCOME = """
#include <stdlib.h>
#include <unistd.h>
#include "ktap.h"
static void run(const char *name, const void *data)
{
    if (*name == 'f') exit(VERDICT_FAIL);
    if (*name == 'c') abort();
    if (*name == 'h') pause();
    if (*name == 's') skip("reason %d", *(const int *)data);
}
int main(int argc, char **argv)
{
    const char *names[] = { "fails", "crashes", "hangs", "skips", "passes" };
    struct ktap_plan plan = { .pattern = argv[1], .timeout_s = 3, .run = run };
    for (int i = 0; i < 5; i++)
        ktap_add(&plan, names[i], ".x", &i, sizeof(i));
    return ktap_run(&plan);
}
"""


@pytest.mark.parametrize(
    ("pattern", "status", "results"),
    [
        ("[fch]*", 1, [(f"{name}.x", False, None) for name in ("fails", "crashes", "hangs")]),
        ("[sp]*", 0, [("skips.x", True, "reason 3"), ("passes.x", True, None)]),
        ("skips", 4, [("skips.x", True, "reason 3")]),
        ("absent", 2, []),
    ],
)
def test_runner_reports_every_outcome(pattern, status, results):
    script = """
        cd tools/testing/selftests/lib && ulimit -c 0 &&
        cc -D_GNU_SOURCE -iquote . -o /tmp/program ktap.c -xc - <<<"$1" && exec /tmp/program "$2"
    """
    run = lab("exec", "--distro", "tools", "bash", "-c", script, "-", EVERY_OUTCOME, pattern)
    report = ktap.parse(run.stdout.splitlines())
    assert run.status == status, run.ending
    assert [(case.name, case.ok, case.skip) for case in report.cases] == results
    assert (report.planned or 0) == len(results)


def with_clang(*words):
    packages = ("--package", "clang", "--package", "libclang-rt-dev")
    return lab("exec", "--distro", "tools", *packages, *words)


@pytest.fixture(scope="module")
def fuzzer():
    run = with_clang(*MAKE, "fuzzer")
    assert run.status == 0, run.ending
    return "build/unit/weft-sim-fuzz"


@pytest.mark.parametrize(
    "amount", ["-runs=200", pytest.param("-max_total_time=60", marks=pytest.mark.full)]
)
@pytest.mark.parametrize("case", declared("sim", "FUZZ_TEST"))
def test_fuzzer_finds_nothing(fuzzer, case, amount):
    options = ["-seed=1", "-max_len=1024", "-len_control=0", "-timeout=60"]
    options += ["-artifact_prefix=build/unit/", amount]
    run = with_clang("env", f"CASE={case}", fuzzer, *options)
    assert run.status == 0, run.ending
    # Its input must make a difference to what the model does.
    reached = [int(edges) for edges in re.findall(r"(?:INITED|DONE) +cov: (\d+)", run.stderr)]
    assert reached[0] < reached[1]
    print(run.stderr.splitlines()[-2:])
