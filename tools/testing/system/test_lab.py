# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""weft-lab as its users meet it."""

import asyncio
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

from harness import CHECKOUT, GUEST, LAB, LIMIT_SECONDS, RESULTS, Suite, lab, suite_tests
from weftlab import LabError, stock
from weftlab.cache import Cache, Entry
from weftlab.sandbox import Root
from weftlab.streams import kernel_complaint

# The quickest guest to boot.
SMALL = ("--node", "rxe", "--cpus", "1")
ARGUMENTS = ("two words", "", '$HOME; "it\'s" *', "line\nbreak", "--timeout", "--", "größe")


class AwkwardSuite(Suite):
    """Runs a copy of the script that has CRLF line ends, no mode bits and an awkward path."""

    @property
    def folder(self):
        return self.output / "my, folder: 'ü' $x"

    def launch(self, *words):
        *options, script = words
        self.folder.mkdir()
        shutil.copy(GUEST / "ktap.sh", self.folder)
        (self.folder / "data").write_text("original\n")
        (self.folder / "a test.sh").write_text(script.read_text(), newline="\r\n")
        options += ["--output", "../out put,1", "--pcap", "../a,b c.pcap"]
        return lab("run", *options, "a test.sh", *ARGUMENTS, cwd=self.folder)


CONTRACT = AwkwardSuite(
    "contract",
    "--node RXE --node=Rxe --distro Debian13 --cpus 3 --memory 0.5g --kernel-arg weft.test=1 "
    "--package hello",
    "contract.sh",
    "arguments environment machine names no_route_out barrier folder bad_fault package".split(),
)
test_contract = suite_tests(CONTRACT)


def test_output_is_complete():
    for guest in ("node0", "node1"):
        assert CONTRACT.run.lines(guest)[-3:] == ["on stderr", "1..9", "no newline"]


def test_results_are_kept():
    assert CONTRACT.run.status == 0
    kept = CONTRACT.output / "out put,1"
    for guest in ("node0", "node1"):
        assert (kept / guest / "result").read_text() == f"from {guest}\n"
        assert "rdma_rxe: unloaded" in (kept / f"{guest}.console.log").read_text()
    assert (CONTRACT.output / "a,b c.pcap").stat().st_size > 0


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


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --node arbl x", "did you mean arbel?); choose from arbel, sinai, ionic, ionic-v1,"),
        ("run --node arbel, x", "unknown family ''"),
        ("run --distro tools x", "choose from debian12, debian13, debian13-backports, debug\n"),
        ("run --frobnicate x", "[--in-tree-node N]"),
        ("shell --frobnicate", "unknown option '--frobnicate'"),
        ("run --cpus 0 x", "not a number from 1 to"),
        ("run --memory lots x", "512M or 2G"),
        ("run --memory 1M x", "at least 256M"),
        ("run --fabric star x", "'star' is not ring:N, torus:WxH, or cables"),
        ("run --fabric torus:99999x99999 x", "1 to 256 switches"),
        ("run --fabric ring:0 x", "1 to 256 switches"),
        ("run --fabric 0-1,1-3 x", "switch 2 has 0 cables"),
        ("run --timeout soon x", "not a number"),
        ("run --package a;b x", "not the name of a Debian package"),
        ("run --in-tree-node 2 scripts/weft-lab", "the guests are 0 to 1"),
        ("run --stock-provider-node 2 scripts/weft-lab", "the guests are 0 to 1"),
        ("shell --node ionic --in-tree --distro debian13", "use --distro debian13-backports"),
        ("shell --node ionic --in-tree --ethernet-only --distro debian12", "has no ionic;"),
        ("shell --node ionic --in-tree --cpus 3", "ionic_rdma needs --cpus 4 or more"),
        ("shell --node hfi --in-tree --distro debian13-backports", "has no ib_qib;"),
        ("shell --node cdma --in-tree", "no driver of its own for cdma"),
        ("shell --node arbel --in-tree --distro debug", "has no ib_mthca;"),
        ("run missing.sh", "'missing.sh' is not a file"),
        ("run scripts", "'scripts' is not a file"),
        ("run", "required: SCRIPT"),
        ("run --", "SCRIPT"),
        ("walk", "'run', 'shell', 'exec'"),
    ],
)
def test_bad_command_line(words, message):
    run = lab(*words.split())
    assert (run.status, run.stdout) == (2, "")
    assert message in run.stderr


def test_unknown_package(script):
    run = lab("run", *SMALL, "--package", "weft-has-no-such-package", script("true"))
    assert run.status == 1
    assert "Unable to locate package weft-has-no-such-package" in run.stderr
    assert "Traceback" not in run.stderr


def test_stock_provider_without_micromamba(monkeypatch, tmp_path):
    root = Root("root", (Entry(tmp_path, 0),))
    monkeypatch.setenv("WEFT_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LabError, match="install micromamba"):
        asyncio.run(stock.provider(Cache(), root))


def test_unwritable_capture(script, tmp_path):
    run = lab("run", *SMALL, "--pcap", tmp_path / "missing/x.pcap", script("true"))
    assert run.status == 1
    assert "missing/x.pcap" in run.stderr
    assert "Traceback" not in run.stderr


def test_exec():
    run = lab("exec", "sh", "-c", 'echo "$1" "$PWD"; test -d "$KDIR" && exit 5', "sh", "a  b")
    assert (run.status, run.stdout) == (5, f"a  b {CHECKOUT}\n")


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


def test_warning_at_unload_fails_the_run(tmp_path):
    folder = RESULTS / "warner"
    shutil.copytree(GUEST / "warner", folder, dirs_exist_ok=True)
    build = lab("exec", "sh", "-c", 'make -C "$KDIR" M="$1" modules', "sh", folder)
    assert build.status == 0, build.ending
    (folder / "load.sh").write_text("insmod warner.ko && echo loaded")
    run = lab("run", *SMALL, "--output", tmp_path, folder / "load.sh")
    assert (run.status, run.lines("node0")) == (1, ["loaded"])
    assert re.search(r"the kernel of node0 warned: WARNING: .*warner", run.stderr)


@pytest.mark.parametrize(
    ("message", "counts"),
    [
        ("UBSAN: shift-out-of-bounds in drivers/arbel/cmd.c:10:2", True),
        ("UBSAN: array-index-out-of-bounds in linux/hw/mthca/mthca_cmd.c:10:2", True),
        ("UBSAN: shift-out-of-bounds in linux/hw/mthca/mthca_cmd.c:1100:26", False),
        ("WARNING: CPU: 0 PID: 1 at linux/sw/rdmavt/qp.c:2041 rvt_post_send+0x7e6/0x8a0", False),
        ("WARNING: CPU: 0 PID: 1 at linux/sw/rdmavt/qp.c:1900 rvt_post_send+0x7e6/0x8a0", True),
        ("WARNING: CPU: 0 PID: 1 at hw/qib/qib_verbs.c:186 qib_verbs_send+0xec9/0x12f0", False),
        ("DMAR: [DMA Write NO_PASID] Request device [01:00.0] fault addr 0x1000", True),
        ("DMAR: IOMMU enabled", False),
        ("BUG kmalloc-64 (Not tainted): Poison overwritten", True),
        ("INFO: task rmmod:12 blocked for more than 120 seconds.", True),
        ("INFO: trying to register non-static key.", True),
        ("irq 10: nobody cared", True),
    ],
)
def test_kernel_reports(message, counts):
    assert kernel_complaint(f"[   15.403137] {message}") == (message if counts else None)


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


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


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

    def expect(text):
        seen = b""
        while text not in seen:
            assert select.select([ours], [], [], LIMIT_SECONDS if not seen else 120)[0], seen
            seen += os.read(ours, 4096)

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shell = subprocess.Popen([LAB, "shell", *SMALL, *SMALL], cwd=tmp_path, **streams)
    try:
        expect(b"root@node0:/work# ")
        os.write(ours, b"cat note; sleep infinity\n")
        expect(b"seen from the guest")
        # Ctrl-C belongs to the guest.
        os.write(ours, b"\x03")
        expect(b"root@node0:/work# ")
        os.write(ours, b"telnet node1\n")
        expect(b"root@node1:/work# ")
        os.write(ours, b"exit\n")
        expect(b"root@node0:/work# ")
        os.write(ours, b"exit\n")
        assert shell.wait(120) == 0
        assert termios.tcgetattr(theirs) == settings
    finally:
        shell.kill()
        os.close(ours)
        os.close(theirs)
