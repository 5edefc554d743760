#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run rdma-core's vendor-neutral Python tests on $WEFT_DEVICE, and print KTAP.

Arguments choose tests by name. The one argument --mlx5 chooses the tests for ConnectX instead.

They crash when they share a process, and importing them is slow, so each runs in a fork.
The exit status is 0 even if some fail: the host knows which must pass.
"""

import gzip
import importlib
import os
import random
import select
import signal
import sys
import tempfile
import time
import traceback
import unittest
from pathlib import Path

SHIPPED = Path("/usr/share/doc/rdma-core/tests")
OTHER_VENDORS = ("test_mlx5", "test_efa", "test_cuda")
TEST_SECONDS = 120
# Without any, the tests that register huge pages are skipped.
HUGE_PAGES = 16
# Some tests draw QP attributes at random, and skip if the provider lacks one. This seed draws none
# that the mthca provider lacks.
SEED = 0


def load(left_out):
    package = Path(tempfile.mkdtemp(), "tests")
    package.mkdir()
    for path in SHIPPED.glob("*.py*"):
        if not path.name.startswith(left_out):
            content = path.read_bytes()
            unpacked = gzip.decompress(content) if path.suffix == ".gz" else content
            (package / path.name.removesuffix(".gz")).write_bytes(unpacked)
    sys.path[:0] = [str(package.parent), str(package)]
    sys.argv[1:] = ["--dev", os.environ["WEFT_DEVICE"], "--gid", os.environ["WEFT_GID_INDEX"]]
    importlib.import_module("args_parser").parser.parse_args()
    return unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("tests"))


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def run_here(test):
    """Return "pass", "fail" or "skip REASON"."""
    random.seed(SEED)
    result = unittest.TestResult()
    unittest.TestSuite([test]).run(result)
    for _, trace in result.errors + result.failures:
        print(trace)
    if not result.wasSuccessful():
        return "fail"
    return f"skip {result.skipped[0][1]}" if result.skipped else "pass"


def run_forked(test, log):
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.setpgid(0, 0)
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
            os.write(writer, run_here(test).encode())
        except BaseException:
            traceback.print_exc()
        os._exit(0)
    os.close(writer)
    answered = select.select([reader], [], [], TEST_SECONDS)[0]
    outcome = os.read(reader, 4096).decode() or "crash" if answered else "timeout"
    os.close(reader)
    os.killpg(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return outcome


def main():
    sys.stdout.reconfigure(line_buffering=True)
    Path("/proc/sys/vm/nr_hugepages").write_text(str(HUGE_PAGES))
    # Loading the tests replaces the arguments.
    chosen = tuple(sys.argv[1:])
    left_out = OTHER_VENDORS[1:] if chosen == ("--mlx5",) else OTHER_VENDORS
    # A class that one module imports from another is found twice.
    tests = {test.id().removeprefix("tests."): test for test in flatten(load(left_out))}
    if chosen == ("--mlx5",):
        chosen = tuple(name for name in tests if name.startswith("test_mlx5"))
        # Many import this when they run, and it takes seconds.
        importlib.import_module("tests.mlx5_prm_structs")
    tests = {name: test for name, test in tests.items() if name in chosen or not chosen}
    print(f"KTAP version 1\n1..{len(tests)}")
    for number, (name, test) in enumerate(tests.items(), 1):
        start = time.monotonic()
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            outcome, _, reason = run_forked(test, log).partition(" ")
            log.seek(0)
            for line in log.read().splitlines():
                print(f"# {line}")
        print(f"# {time.monotonic() - start:.1f} s")
        if outcome == "pass":
            print(f"ok {number} {name}")
        elif outcome == "skip":
            print(f"ok {number} {name} # SKIP {' '.join(reason.split())}")
        else:
            print(f"not ok {number} {name} # {outcome}")


main()
