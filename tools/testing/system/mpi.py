# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Boots that run Debian 12's Open MPI and libfabric. Later ones have neither PSM nor openib."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from harness import CHECKOUT, GUEST, Run, Suite, lab

ROOT = "--distro debian12 --package openmpi-bin --package libopenmpi-dev --package libfabric-bin"

PSM_BASIC = ("fi_pingpong_short", "fi_pingpong_long", "mpi_pairs", "mpi_allreduce")
PSM_VARIANTS = ("mpi_shared", "mpi_pio_only", "mpi_eager_sdma", "mpi_checksum")


class MpiSuite(Suite):
    """Runs its script in a folder that has the MPI program, compiled outside the guests."""

    def launch(self, *words: str | Path) -> Run:
        folder = self.output / "work"
        folder.mkdir()
        for name in ("mpi.sh", "ktap.sh"):
            shutil.copy(GUEST / name, folder)
        source, program = (
            path.relative_to(CHECKOUT) for path in (GUEST / "mpi_check.c", folder / "mpi_check")
        )
        built = lab("exec", *ROOT.split(), *"mpicc -O2 -Wall -Werror -o".split(), program, source)
        if built.status:
            return built
        return super().launch(*(folder / w.name if isinstance(w, Path) else w for w in words))


def suite(
    name: str, options: str, cases: Sequence[str], *, family: str = "hfi", full: bool = False
) -> Suite:
    """Run cases of guest/mpi.sh on two guests."""
    options = f"{ROOT} --node {family} --node {family} --timeout 1500 {options}"
    return MpiSuite(name, options, " ".join(["mpi.sh", *cases]), cases, full=full)
