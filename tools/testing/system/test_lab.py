# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft-lab as its users meet it."""

import os
import pty
import re
import select
import shutil
import signal
import subprocess
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import (
    CHECKOUT,
    GUEST,
    LAB,
    LIMIT_SECONDS,
    SMALL,
    Suite,
    children,
    command,
    lab,
    suite_tests,
)
from weftlab import host

ARGUMENTS = ("two words", "", '$HOME; "it\'s" *', "line\nbreak", "--timeout", "--", "größe")


class AwkwardSuite(Suite):
    """Runs a copy of the script as Windows saves it, with no mode bits and an awkward path."""

    @property
    def folder(self):
        return self.output / "my, folder: 'ü' $x"

    def launch(self, *words):
        *options, script = words
        self.folder.mkdir()
        shutil.copy(GUEST / "ktap.sh", self.folder)
        (self.folder / "data").write_text("original\n")
        (self.folder / "a test.sh").write_text(script.read_text(), "utf-8-sig", newline="\r\n")
        options += ["--output", "../out put,1", "--pcap", "../a,b c.pcap"]
        return lab("run", *options, "a test.sh", *ARGUMENTS, cwd=self.folder)


CONTRACT = AwkwardSuite(
    "contract",
    "--node RXE --node=Rxe --distro Debian13 --cpus 3 --memory 0.5g --kernel-arg weft.test=1 "
    "--package hello",
    "contract.sh",
    (
        "arguments environment machine names no_route_out barrier folder kernel_log bad_fault "
        "package"
    ).split(),
)
ADAPTERS = Suite(
    "adapters",
    "--node arbel,arbel,ionic,rxe --node arbel,arbel,ionic,rxe --cpus 1",
    "adapters.sh",
    (
        *(f"connects_to_198.{network}.{subnet}.1" for network in (18, 19) for subnet in (0, 1)),
        *("subnet_returns", "connects_after_recovery"),
    ),
)
test_suite = suite_tests(CONTRACT, ADAPTERS)


@CONTRACT.needed
def test_output_is_complete():
    for guest in ("node0", "node1"):
        assert CONTRACT.run.lines(guest)[-3:] == ["on stderr", "1..10", "no newline"]


@CONTRACT.needed
def test_results_are_kept():
    assert CONTRACT.run.status == 0
    kept = CONTRACT.output / "out put,1"
    for guest in ("node0", "node1"):
        assert (kept / guest / "result").read_text() == f"from {guest}\n"
        assert "rdma_rxe: unloaded" in (kept / f"{guest}.console.log").read_text()
    assert (CONTRACT.output / "a,b c.pcap").stat().st_size > 0


@CONTRACT.needed
def test_folder_is_untouched():
    assert CONTRACT.run.status == 0
    assert (CONTRACT.folder / "data").read_text() == "original\n"
    assert b"\r\n" in (CONTRACT.folder / "a test.sh").read_bytes()


@pytest.fixture
def script(tmp_path):
    def write(text, name="script.sh"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_unknown_package(script):
    run = lab("run", *SMALL, "--package", "weft-has-no-such-package", script("true"))
    assert run.status == 1
    assert "Unable to locate package weft-has-no-such-package" in run.stderr
    assert "Traceback" not in run.stderr


def test_unwritable_capture(script, tmp_path):
    run = lab("run", *SMALL, "--pcap", tmp_path / "missing/x.pcap", script("true"))
    assert run.status == 1
    assert "missing/x.pcap" in run.stderr
    assert "Traceback" not in run.stderr


def test_exec():
    run = lab("exec", "sh", "-c", 'echo "$1" "$PWD"; test -d "$KDIR" && exit 5', "sh", "a  b")
    assert (run.status, run.stdout) == (5, f"a  b {CHECKOUT}\n")


def test_exec_keeps_changes_to_the_project_alone(tmp_path):
    for name in ("my project/.git", "my project/build", "shared,1"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "shared,1/data").write_text("host\n")
    text = "cd ../../shared,1 && echo more >>data && cp data '../my project'"
    run = lab(
        "exec", "--share", "../../shared,1", "sh", "-c", text, cwd=tmp_path / "my project/build"
    )
    assert run.status == 0, run.ending
    assert (tmp_path / "my project/data").read_text() == "host\nmore\n"
    assert (tmp_path / "shared,1/data").read_text() == "host\n"


def test_local_package(tmp_path):
    (tmp_path / "tree/DEBIAN").mkdir(parents=True)
    (tmp_path / "tree/DEBIAN/control").write_text(
        "Package: mine\nVersion: 1\nArchitecture: all\nDepends: hello\n"
        "Maintainer: none\nDescription: a test\n"
    )
    build = ["dpkg-deb", "--root-owner-group", "--build", "tree", "my package.deb"]
    assert command(*build, cwd=tmp_path, env=os.environ | {"SOURCE_DATE_EPOCH": "1"}).status == 0
    text = "dpkg-query --show mine && hello"
    run = lab("exec", "--package", "./my package.deb", "sh", "-c", text, cwd=tmp_path)
    assert run.stdout == "mine\t1\nHello, world!\n", run.stderr


def test_slow_reader_loses_nothing(script, tmp_path):
    """It reads nothing until the guest has gone. The script must also keep its -e."""
    path = script("\N{BYTE ORDER MARK}#!/bin/bash -e\nseq -f %099.0f 500; false; echo ran on")
    words = [LAB, "run", *SMALL, "--output", tmp_path / "out", path]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, pipesize=4096
    ) as run:
        while not (tmp_path / "out/last-packets.pcapng").exists():
            assert run.poll() is None
            time.sleep(0.1)
        assert run.stdout.read() == b"".join(b"[node0] %099d\n" % n for n in range(1, 501))
    assert run.returncode == 1
    assert len((tmp_path / "out/node0.output.log").read_bytes()) == 100 * 500


def test_timeout_leaves_evidence(script, tmp_path):
    text = "ping -q -c 1 rdma0 & exec ibv_rc_pingpong"
    run = lab(
        "run",
        "--node",
        "arbel",
        "--cpus",
        "1",
        "--timeout",
        "3",
        "--output",
        tmp_path,
        script(text),
    )
    assert run.status == 124
    state = (tmp_path / "node0.state.txt").read_text()
    assert re.search(r"(?m)^ *\d+ +1 S.* ibv_rc_pingpong$", state)
    assert re.search(r"ibv_rc_pingpong \(S\)\n(    .*\n)*    inet_csk_accept", state)
    assert re.search(r"type RC .*state INIT .*comm ibv_rc_pingpong", state)
    assert re.search(r"arbel0/ports/1/counters/port_xmit_packets:[1-9]", state)
    assert (tmp_path / "last-packets.pcapng").stat().st_size > 10 * 256
    assert f"QPs: {tmp_path}/node0.state.txt" in run.stderr


def test_more_than_the_host_holds_is_refused(script):
    run = lab("run", *SMALL * 64, "--memory", "1000G", script("true"))
    assert (run.status, run.stderr.count("\n")) == (1, 1)
    assert "use fewer guests or a smaller --memory" in run.stderr


@pytest.mark.full
@pytest.mark.alone
def test_sixteen_guests():
    run = lab("run", *("--node", "arbel") * 16, "--memory", "512M", GUEST / "all-to-all.sh")
    assert run.status == 0, run.ending
    assert run.stdout.count("reached 15 guests") == 16


def test_guests_of_one_snapshot_are_unlike_and_on_time(script):
    text = """
        date +%s
        cat /proc/sys/kernel/random/boot_id
        grep -c WEFT_SNAPSHOT /proc/cmdline
        dmesg | grep -c 'reseeded due to virtual machine fork' || true
    """
    # The first run may take the snapshot, which must be old by the second.
    runs = [lab("run", *SMALL, script(text))]
    started = time.time()
    runs.append(lab("run", *SMALL, script(text)))
    (_, first, *_), (now, second, resumed, reseeded) = (run.lines("node0") for run in runs)
    assert started - 1 <= int(now) <= time.time()
    assert first != second
    assert resumed == reseeded == ("0" if host.has_kvm() else "1")


def test_failing_script(script):
    text = 'test "$WEFT_NODE" = 0 || exit 7; weft-barrier || echo released'
    run = lab("run", *SMALL, *SMALL, script(text))
    assert run.status == 7
    assert "the script on node1 returned 7" in run.stderr
    assert run.lines("node0") == ["weft-barrier: the script on node1 has already ended", "released"]
    logs = [Path(path) for path in re.findall(r"(?:console|model) log: (.*)", run.stderr)]
    assert [log.name for log in logs] == ["node0.console.log", "node1.console.log", "sim.log"]
    assert all(log.exists() for log in logs)
    shutil.rmtree(logs[0].parent)


def test_panic_fails_the_run(script, tmp_path):
    run = lab("run", *SMALL, "--output", tmp_path, script("echo c >/proc/sysrq-trigger"))
    assert run.status == 1
    assert "node0 died" in run.stderr
    assert "Kernel panic" in run.stderr


def test_violation_fails_the_run(script, tmp_path):
    # Writes to an address in BAR 0 where the adapter has no register.
    text = """#!/usr/bin/python3
import mmap, os
with open(f"/sys/class/infiniband/{os.environ['WEFT_DEVICE']}/device/resource0", "r+b") as bar:
    memoryview(mmap.mmap(bar.fileno(), 4096)).cast("I")[1] = 1
print(open(f"/sys/class/infiniband/{os.environ['WEFT_DEVICE']}/ports/1/state").read())
"""
    options = ["--node", "arbel", "--in-tree", "--no-sm", "--kernel-arg", "iomem=relaxed"]
    run = lab("run", *options, "--cpus", "1", "--output", tmp_path, script(text))
    assert run.status == 1
    assert "weft-lab: violation: node0.0: register: " in run.stderr
    assert "returned" not in run.stderr
    assert run.lines("node0")[0] == "2: INIT", "--no-sm should leave the port unconfigured"


def test_two_runs_at_once(script):
    # Each waits until the other is up, through a file that the host moves between their outputs.
    text = (
        'echo "$1" >$WEFT_OUTPUT/up; until cat $WEFT_OUTPUT/other 2>/dev/null; do sleep 0.2; done'
    )
    path = script(text)
    outputs = [path.parent / name for name in ("a", "b")]
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(lab, "run", *SMALL, "--timeout", "120", "--output", out, path, out.name)
            for out in outputs
        ]
        marks = [out / "node0/up" for out in outputs]
        while not all(mark.exists() and mark.read_text() for mark in marks):
            assert not any(run.done() for run in runs), [run.result().ending for run in runs]
            time.sleep(0.2)
        for mark, out in zip(marks, reversed(outputs), strict=True):
            mark.rename(out / "node0/other")
    assert [(run.result().status, run.result().lines("node0")) for run in runs] == [
        (0, ["b"]),
        (0, ["a"]),
    ]


@pytest.mark.parametrize(
    ("number", "status"),
    [
        pytest.param(None, 124, id="timeout"),
        pytest.param(signal.SIGINT, 130, id="SIGINT"),
        pytest.param(signal.SIGTERM, 143, id="SIGTERM", marks=pytest.mark.full),
        pytest.param(signal.SIGKILL, -9, id="SIGKILL", marks=pytest.mark.full),
    ],
)
def test_hung_guest_leaves_nothing(script, tmp_path, number, status):
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    options = ["--output", tmp_path, "--timeout", "60" if number else "5"]
    with subprocess.Popen(
        [LAB, "run", *SMALL, *options, script("echo hanging; sleep infinity")],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as run:
        assert run.stdout.readline() == "[node0] hanging\n"
        processes = [os.pidfd_open(child) for child in children(run.pid)]
        assert len(processes) == 2, "expected QEMU and weft-sim"
        if number:
            run.send_signal(number)
        stderr = run.communicate(timeout=60)[1]
    assert run.returncode == status
    assert "Traceback" not in stderr
    for process in processes:
        assert select.select([process], [], [], 10)[0], "a process outlived the lab"
        os.close(process)
    if number != signal.SIGKILL:
        assert "console log: " in stderr
        assert not list(scratch.iterdir())


def test_shell(tmp_path):
    (tmp_path / "note").write_text("seen from the guest")
    ours, theirs = pty.openpty()
    settings = termios.tcgetattr(theirs)

    seen = bytearray()

    def prompt(guest):
        return f"root@node{guest}:{'~' if guest else tmp_path}# ".encode()

    def expect(text, seconds=120):
        while text not in seen:
            assert select.select([ours], [], [], seconds)[0], seen
            seen.extend(os.read(ours, 4096))
        del seen[: seen.index(text) + len(text)]

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shell = subprocess.Popen([LAB, "shell", *SMALL, *SMALL], cwd=tmp_path, **streams)
    try:
        expect(prompt(0), LIMIT_SECONDS)
        # One process both prints and waits. Between two, bash would take the Ctrl-C and go on.
        os.write(ours, b"cat note -\n")
        expect(b"seen from the guest")
        # Ctrl-C belongs to the guest.
        os.write(ours, b"\x03")
        expect(prompt(0))
        os.write(ours, b"ssh node1\n")
        expect(prompt(1))
        os.write(ours, b"exit\n")
        expect(prompt(0))
        os.write(ours, b"exit\n")
        assert shell.wait(120) == 0
        assert termios.tcgetattr(theirs) == settings
    finally:
        shell.kill()
        os.close(ours)
        os.close(theirs)
