# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The lab's examples, as the manual tells a user to run them."""

import os
import re
import shutil
from xml.etree import ElementTree

import pytest
import yaml

from harness import CHECKOUT, EXAMPLES, LAB, command, lab

USERS_PATH = {"PATH": f"{LAB.parent}:{os.environ['PATH']}"}


def copy(name, tmp_path):
    return shutil.copytree(EXAMPLES / name, tmp_path / "my project")


def test_cmake(tmp_path):
    text = "cmake -B build && cmake --build build && ctest --test-dir build --verbose"
    run = command("sh", "-c", text, cwd=copy("cmake", tmp_path), env=os.environ | USERS_PATH)
    assert run.status == 0, run.ending
    assert "[node0] 1048576 bytes arrived intact" in run.stdout
    assert "node1.0 sent 1,048,576 and received 0 bytes by RDMA" in run.stdout


def test_kernel_module(tmp_path):
    folder = shutil.copytree(EXAMPLES / "module", tmp_path / "module")
    built = lab("exec", "make", cwd=folder)
    assert built.status == 0, built.ending
    run = lab("run", "--node", "arbel", "test.sh", cwd=folder)
    assert run.status == 0, run.ending
    assert "[hello_rdma]" in run.stdout


def test_plain_mpirun_uses_rdma(tmp_path):
    folder = copy("mpi", tmp_path)
    built = lab(*"exec --package libopenmpi-dev mpicc ring.c -o ring".split(), cwd=folder)
    assert built.status == 0, built.ending
    nodes = ("--node", "arbel") * 2
    run = lab("run", *nodes, "--package", "openmpi-bin", "job.sh", cwd=folder)
    assert run.status == 0, run.ending
    assert "rank 1 on node1 has the data of rank 0" in run.stdout
    sent = re.findall(r"node\d\.0 sent ([\d,]+) ", run.stderr)
    assert [int(count.replace(",", "")) >= 1 << 20 for count in sent] == [True, True]


def job_commands(service):
    """Return all but the first, which installs the packages that the tests have already."""
    job = yaml.safe_load((EXAMPLES / f"ci/{service}.yml").read_text())
    if service == "gitlab":
        return job["rdma"]["script"]
    return [step["run"] for step in job["jobs"]["rdma"]["steps"] if "run" in step][1:]


def test_both_ci_jobs_run_the_same_commands():
    assert job_commands("github") == job_commands("gitlab")


@pytest.mark.full
def test_ci_job(tmp_path):
    folder = copy("cmake", tmp_path)
    for text in job_commands("github"):
        run = command(
            "sh", "-ec", text, cwd=folder, env=os.environ | {"WEFT_REPOSITORY": str(CHECKOUT)}
        )
        assert run.status == 0, run.ending
    results = ElementTree.parse(folder / "results/junit.xml").getroot()
    assert (results.get("tests"), results.get("failures")) == ("3", "0")
