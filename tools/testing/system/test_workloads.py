# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Storage protocols and MPI between two guests, with their data checked."""

import mpi
from harness import Suite, suite_tests

PACKAGES = "--package fio --package nfs-kernel-server --package srptools"
STEPS = ("connects", "fio_verifies", "server_has_the_same", "disconnects")


def storage(family, *protocols, flap=False):
    cases = [f"{protocol}.{step}" for protocol in protocols for step in STEPS]
    return Suite(
        f"storage-{family}",
        f"--node {family} --node {family} {PACKAGES} --timeout 1500",
        " ".join(["storage.sh", *protocols, *["flap"] * flap]),
        cases + ["nvme.goes_on_after_a_flap"] * flap,
        full=True,
    )


def over_verbs(family):
    cases = ("verbs_pairs", "verbs_allreduce")
    return mpi.suite(f"mpi-{family}", "", cases, family=family, full=True)


test_workloads = suite_tests(
    storage("ionic", "nvme", "nfs", flap=True),
    storage("hfi", "nvme", "nfs"),
    storage("arbel", "srp"),
    over_verbs("arbel"),
    over_verbs("ionic"),
)
