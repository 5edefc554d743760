# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""UCX's own transports, Open MPI, libfabric and the storage protocols on ConnectX-5."""

import shutil

from harness import DISTROS, GUEST, ON, Suite, lab, suite_tests

MIDDLEWARE = "--package openmpi-bin --package ucx-utils --package libfabric-bin"
CASES = "ucx_default ucx_dc ucx_ud libfabric libfabric_xrc mpi_rc mpi_dc mpi_ud".split()

STORAGE = "--package fio --package nfs-kernel-server --package srptools"
STEPS = ("connects", "fio_verifies", "server_has_the_same", "disconnects")


class MpiSuite(Suite):
    """Runs its script in a folder that has the MPI program, compiled outside the guests."""

    def launch(self, *words):
        folder = self.output / "work"
        folder.mkdir()
        for name in ("mlx5.sh", "ktap.sh", "mpi_check.c"):
            shutil.copy(GUEST / name, folder)
        compile_it = "exec --package libopenmpi-dev mpicc -O2 mpi_check.c -o mpi_check"
        built = lab(*compile_it.split(), cwd=folder)
        words = [folder / "mlx5.sh" if word == GUEST / "mlx5.sh" else word for word in words]
        return built if built.status else super().launch(*words)


def middleware(adapter, kernel):
    options = f"--kernel {kernel} --node {adapter} --node {adapter} --cpus 1 {MIDDLEWARE}"
    script = " ".join(["mlx5.sh", *CASES])
    return MpiSuite(f"middleware-{adapter}{ON[kernel]}", options, script, CASES, full=True)


def storage(kernel):
    options = f"--kernel {kernel} --node mlx5 --node mlx5 {STORAGE} --timeout 1500"
    cases = [f"{protocol}.{step}" for protocol in ("nvme", "nfs") for step in STEPS]
    return Suite(f"storage-mlx5{ON[kernel]}", options, "storage.sh nvme nfs", cases, full=True)


test_workloads = suite_tests(
    middleware("mlx5-roce", "debian13"),
    *(middleware("mlx5", kernel) for kernel in DISTROS),
    *map(storage, DISTROS),
)
