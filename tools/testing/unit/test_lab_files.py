# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""How the lab reads a script, chooses its shares, shows them, and writes its results."""

import os
import random
import shutil
import stat
from pathlib import Path
from xml.etree import ElementTree

import pytest

from weftlab import LabError, junit, options, results, script, shares
from weftlab.tree import Node
from weftlab.verdict import Verdict

TEXT = "#!/bin/bash -e -u\nfalse\necho größe\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_script_as_editors_save_it(tmp_path, encoding, newline):
    path = tmp_path / "script"
    path.write_text(TEXT, encoding=encoding, newline=newline)
    assert script.read(path) == script.Script(path, ("/bin/bash", "-e", "-u"), TEXT.encode())


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"\n#!/bin/bash -e\n", "before its '#!'"),
        (b"  #!/bin/bash -e\n", "before its '#!'"),
        (b"# a licence\n#!/bin/bash -e\n", "before its '#!'"),
        (b"#!\n", "names no interpreter"),
        (b"#!/bin/sh '\n", "unclosed quotation"),
        (TEXT.encode("utf-16-le"), "neither text nor"),
        (b"\xff\xfe#", "begins as UTF-16"),
    ],
)
def test_script_that_cannot_run_as_meant(tmp_path, content, reason):
    (tmp_path / "script").write_bytes(content)
    with pytest.raises(ValueError, match=reason):
        script.read(tmp_path / "script")


def test_project_is_the_repository_or_the_outermost_build_file(tmp_path):
    inner = tmp_path / "a/b/c/d"
    inner.mkdir(parents=True)
    assert shares.project(inner) == inner
    for folder in ("a/b", "a/b/c"):
        (tmp_path / folder / "CMakeLists.txt").touch()
    assert shares.project(inner) == tmp_path / "a/b"
    (tmp_path / "a/.git").mkdir()
    assert shares.project(inner) == tmp_path / "a"


def test_no_share_hides_the_system_or_another():
    chosen = shares.choose(Path("/tmp"), map(Path, ("/work/a/b", "/work/a", "/", "/etc/x")))
    assert [(str(each.host), str(each.guest)) for each in chosen] == [
        ("/work/a", "/work/a"),
        ("/tmp", "/work_"),
    ]


def content(node):
    if node.kind == stat.S_IFDIR:
        return {name: content(node.lookup(name)) for name in node.names()}
    return node.path.read_bytes()


def plain_content(path):
    return (
        {p.name: plain_content(p) for p in path.iterdir()} if path.is_dir() else path.read_bytes()
    )


def change(chance, root, reference):
    """Make one change that the guest's kernel would let through, to both."""

    def pick():
        node, path = root, reference
        while (path / (name := chance.choice("abc"))).is_dir() and chance.random() < 0.7:
            node, path = node.lookup(name), path / name
        return node, name, path / name

    folder, name, path = pick()
    other, new_name, new_path = pick()
    if not path.exists():
        made = folder.new_path(name)
        for each in (made, path) if chance.random() < 0.5 else ():
            each.mkdir()
        for each in () if path.exists() else (made, path):
            each.touch()
        folder.adopt(name, made)
    elif chance.random() < 0.4 and not new_path.exists() and not new_path.is_relative_to(path):
        path.rename(new_path)
        folder.rename(name, other, new_name)
    elif path.is_dir() and any(path.iterdir()):
        with pytest.raises(OSError, match="not empty"):
            folder.remove(name)
    elif path.is_dir() or chance.random() < 0.3:
        (path.rmdir if path.is_dir() else path.unlink)()
        folder.remove(name)
    elif new_path.is_file() and new_path != path:
        path.rename(new_path)
        folder.rename(name, other, new_name)
    else:
        data = chance.randbytes(3)
        for each in (folder.lookup(name).writable(), path):
            with each.open("ab") as file:
                file.write(data)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("private", [True, False])
def test_tree_behaves_as_a_real_copy(tmp_path, seed, private):
    host, copies = tmp_path / "host", tmp_path / "copies"
    copies.mkdir()
    for name in ("a/a/a", "a/b", "b/c", "c"):
        (host / name).parent.mkdir(parents=True, exist_ok=True)
        (host / name).write_text(name)
    reference = shutil.copytree(host, tmp_path / "reference")
    original = plain_content(host)
    root, chance = Node(host, copies if private else None), random.Random(seed)
    for _ in range(150):
        change(chance, root, reference)
        assert content(root) == plain_content(reference)
    assert plain_content(host) == (original if private else plain_content(reference))


def test_tree_reads_nothing_that_is_not_asked_for(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    for name in ("listdir", "scandir"):
        monkeypatch.setattr(os, name, None)
    assert Node(tmp_path, tmp_path).lookup("a").lookup("b").kind == stat.S_IFDIR


def prepare_output(folder):
    with results.folder(None, options.parse(["shell", "--output", str(folder)])):
        return sorted(path.name for path in folder.iterdir())


def test_output_loses_the_previous_run_and_nothing_else(tmp_path):
    for name in ("node5/result", "node5.console.log", "sim.log", "notes", "node7/mine"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert prepare_output(tmp_path) == ["node7", "notes"]


def test_output_does_not_take_a_users_folder(tmp_path):
    (tmp_path / "node0/mine").mkdir(parents=True)
    with pytest.raises(LabError, match="node0 is not from an earlier run"):
        prepare_output(tmp_path)
    assert (tmp_path / "node0/mine").exists()


def test_junit_has_a_case_for_each_guest_or_ktap_line(tmp_path):
    outputs = {
        "node0": "1..3\nok 1 a\nok 2 b # SKIP why\n# <\0\x1b&>\nnot ok 3 c\n",
        "node1": "plain\n",
        "node2": "1..2\nok 1 a\n",
        "node3": "ok 1 a\n",
        "node4": "",
    }
    verdict = Verdict(scripts={"node0": 1, "node3": 7}, problems=["timeout: node4\nmore"])
    junit.write(tmp_path / "junit.xml", verdict, outputs, {"node4"})
    top = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [
        (case.get("classname"), case.get("name"), case[0].get("message"))
        for case in top.iter("testcase")
    ] == [
        ("node0", "a", None),
        ("node0", "b", "why"),
        ("node0", "c", "not ok"),
        ("node1", "script", None),
        ("node2", "a", None),
        ("node2", "script", "1 of 2 cases ran"),
        ("node3", "a", None),
        ("node3", "script", "returned 7"),
        ("node4", "script", "did not finish"),
        ("lab", "verdict", "timeout: node4"),
    ]
    assert top.attrib == {"name": "weft-lab", "tests": "10", "failures": "5", "skipped": "1"}
