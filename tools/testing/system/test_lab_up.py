# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A lab that stays up: `up`, `on`, `fault`, `list` and `down`, and the folders that it shares."""

import os
import random
import re
import select
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import LAB, SMALL, children, command, lab

NAME = f"test-{os.getpid()}"


@contextmanager
def running(name, *options, **where):
    up = lab("up", "--name", name, *options, **where)
    assert up.status == 0, up.ending
    try:
        yield
    finally:
        lab("down", "--name", name)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    top = tmp_path_factory.mktemp("up")
    folder = top / "my project"
    for path in (folder / ".git", folder / "build", top / "data", top / "unshared"):
        path.mkdir(parents=True)
    options = (*SMALL, *SMALL, "--share", top / "data", "--output", top / "out")
    with running(NAME, *options, cwd=folder / "build"):
        yield folder


def words(guest, text):
    return [LAB, "on", "--name", NAME, guest, "bash", "-ec", text]


def on(guest, text, **options):
    return command(*words(guest, text), **options)


@contextmanager
def started(text, **options):
    """Yield a command once it has printed a line."""
    with subprocess.Popen(
        words("0", text), stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
    ) as child:
        try:
            assert child.stdout.readline()
            yield child
        finally:
            child.kill()


def test_streams_and_status_are_the_commands(project):
    run = on("node1", 'printf "%s" "$WEFT_NODE $WEFT_DEVICE"; echo oops >&2; exit 9')
    assert (run.status, run.stdout, run.stderr) == (9, "1 rxe0", "oops\n")


def test_binary_data_crosses_both_ways(project):
    data = random.Random(1).randbytes(3 << 20)
    assert subprocess.run(words("0", "cat"), input=data, capture_output=True).stdout == data


def test_all_guests_get_the_input_and_label_their_lines(project):
    run = on(
        "all",
        'weft-barrier; read -r line; printf "$line"; exit $((3 * WEFT_NODE))',
        stdin=None,
        input="hi\n",
    )
    assert (run.status, sorted(run.stdout.splitlines())) == (3, ["[node0] hi", "[node1] hi"])


def test_an_end_breaks_only_its_own_barrier(project):
    assert "node1 has already ended" in on("all", "((WEFT_NODE)) || weft-barrier").stderr
    assert on("all", "weft-barrier").status == 0


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("0 nonesuch", 127, "cannot run nonesuch in the guest: No such file"),
        ("2 true", 255, "the guests are 0 to 1"),
    ],
)
def test_what_cannot_run(project, arguments, status, message):
    run = lab("on", "--name", NAME, *arguments.split())
    assert run.status == status
    assert message in run.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_overtakes_unread_input(project, number):
    with started(
        "trap 'echo caught; exit 5' INT TERM; echo; while :; do sleep 0.1 || :; done"
    ) as child:
        os.set_blocking(child.stdin.fileno(), False)
        while select.select([], [child.stdin], [], 1)[1]:
            os.write(child.stdin.fileno(), bytes(1 << 16))
        child.send_signal(number)
        assert (child.wait(60), child.stdout.read()) == (5, b"caught\n")


def test_killing_it_kills_the_command(project):
    with started("echo; exec sleep 4321"):
        assert on("0", "until pgrep -xf 'sleep 4321'; do :; done").status == 0
    assert on("0", "timeout 60 sh -c \"while pgrep -xf 'sleep 4321'; do :; done\"").status == 0


def test_a_server_outlives_its_command_and_is_logged(project):
    assert on("0", "mkfifo /tmp/go; { read -r </tmp/go; echo late; } &").status == 0
    assert on("0", "echo >/tmp/go").status == 0
    log = project.parent / "out/node0.output.log"
    assert on("0", "while [[ $(jobs; pgrep -f 'mkfif[o]') ]]; do :; done").status == 0
    assert log.read_text() == "late\n"


def test_project_and_shares_have_their_paths(project):
    (project.parent / "data/file").write_text("shared\n")
    run = on("1", "pwd; cat ../data/file; ls ..", cwd=project)
    assert run.stdout.splitlines() == [str(project), "shared", "data", "my project"]


def test_every_edit_on_the_host_is_seen(project):
    folder = project / "edits"
    (folder / "remade").mkdir(parents=True)
    for name in ("changed", "replaced", "removed", "unread", "remade/inner"):
        (folder / name).write_text("old\n")
    look = "grep -sr '' changed replaced removed added remade || :"
    with started(f"{look} >/dev/null; echo; read -r; {look}; cat unread", cwd=folder) as child:
        shutil.rmtree(folder / "remade")
        (folder / "remade").mkdir()
        for name in ("replaced", "removed"):
            (folder / name).unlink()
        for name in ("changed", "replaced", "added", "unread", "remade/inner"):
            (folder / name).write_text("new\n")
        seen = child.communicate(b"\n", 60)[0].decode().split()
    assert seen == ["changed:new", "replaced:new", "added:new", "remade/inner:new", "new"]


def test_a_rebuilt_program_runs_beside_the_old_one(project):
    def build(text):
        body = f'int main(void) {{ do puts("{text}"), fflush(0); while (getchar() > 0); }}'
        words = "gcc -include stdio.h -xc - -o program".split()
        assert command(*words, cwd=project, stdin=None, input=body).status == 0

    build("first")
    with started("./program", cwd=project) as old:
        build("other")
        assert on("0", "./program", cwd=project).stdout == "other\n"
        assert old.communicate(b"x", 60)[0] == b"first\n"


def test_a_guests_changes_stay_in_that_guest(project):
    folder = project / "changes"
    (folder / "tree").mkdir(parents=True)
    (folder / "tree/file").write_text("host\n")
    (folder / "doomed").touch()
    text = """
        mv tree moved; echo guest >>moved/file; rm doomed; ln -s moved/file link; ln moved/file hard
        echo 'int main(void) { return 0; }' | gcc -xc - -o built; ./built; mkfifo fifo
        test ! -x hard; chmod +x hard; test -x moved/file
        cp -a . /tmp/copy; cp -a /tmp/copy/moved "$WEFT_OUTPUT"
        mv "$WEFT_OUTPUT"/{moved,kept}; cat link; echo *
    """
    run = on("0", text, cwd=folder)
    assert run.stdout == "host\nguest\nbuilt fifo hard link moved\n", run.stderr
    assert on("1", "cat tree/file; echo *", cwd=folder).stdout == "host\ndoomed tree\n"
    assert (folder / "tree/file").read_text() == "host\n"
    assert sorted(path.name for path in folder.iterdir()) == ["doomed", "tree"]
    assert (project.parent / "out/node0/kept/file").read_text() == "host\nguest\n"


def test_ssh_needs_no_set_up(project):
    run = on("0", "ssh node1 'echo $WEFT_NODE $WEFT_DEVICE $(ulimit -l)'")
    assert (run.stdout, run.stderr) == ("1 rxe0 unlimited\n", "")


def test_crash_leaves_a_core_and_a_backtrace(project):
    (project / "bad.c").write_text(
        "void culprit(int *p) { *p = 1; }\nint main(void) { culprit(0); }\n"
    )
    assert command("gcc", "-g", "bad.c", "-o", "bad", cwd=project).status == 0
    run = on("1", "exec ./bad", cwd=project)
    assert run.status == 128 + signal.SIGSEGV
    assert re.search(r"(?s)culprit.*bad\.c:1\b.*main.*bad\.c:2\b", run.stderr), run.stderr
    core = Path(re.search(r"crashed \(Segmentation fault\); core: (.*)", run.stderr)[1])
    assert core.parent == project.parent / "out/node1"
    assert core.read_bytes().startswith(b"\x7fELF")


def test_host_injects_faults(project):
    def ping():
        return on("0", "ip neighbour flush to 198.19.0.0/24; ping -c 1 -W 3 rdma1").status

    assert lab("fault", "--name", NAME, "loss", "100").status == 0
    assert ping() == 1
    assert lab("fault", "--name", NAME, "loss", "0").status == 0
    assert ping() == 0
    refused = lab("fault", "--name", NAME, "meteor")
    assert (refused.status, refused.stderr) == (1, "weft-lab: unknown command; try help\n")


def test_a_name_is_listed_and_taken(project):
    assert re.search(rf"(?m)^{NAME} +\d+ +up .* rxe rxe +{project}/build$", lab("list").stdout)
    assert f"a lab named '{NAME}' is running" in lab("up", "--name", NAME).stderr
    assert NAME in lab("on", "--name", "nonesuch", "0", "true").stderr


def test_down_gives_the_verdict_of_a_lab_that_failed_alone(tmp_path):
    name = f"{NAME}-failing"
    with running(name, *SMALL, "--junit", "junit.xml", "--output", "out", cwd=tmp_path):
        assert (
            lab("on", "--name", name, "0", "sh", "-c", "echo c >/proc/sysrq-trigger").status == 255
        )
        down = lab("down", "--name", name)
    assert down.status == 1
    assert "node0 died" in down.stderr
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "2"
    assert name not in lab("list").stdout


def test_nothing_is_left_after_sigkill(tmp_path):
    name = f"{NAME}-killed"
    with running(
        name, *SMALL, "--output", "out", cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}
    ):
        pid = int(re.search(rf"(?m)^{name} +(\d+)", lab("list").stdout)[1])
        processes = [os.pidfd_open(each) for each in (pid, *children(pid))]
        assert len(processes) == 3, "expected the lab, QEMU and weft-sim"
        os.kill(pid, signal.SIGKILL)
        for process in processes:
            assert select.select([process], [], [], 10)[0], "a process outlived the lab"
            os.close(process)
        assert name not in lab("list").stdout
        assert [path.name for path in tmp_path.iterdir()] == ["out"]
