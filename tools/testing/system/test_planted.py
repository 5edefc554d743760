# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The checks catch mistakes that a module makes on purpose."""

import re
import shutil
from dataclasses import dataclass

from harness import DEBUG, GUEST, Suite, lab, suite_tests


@dataclass(frozen=True)
class Planted(Suite):
    distro: str = "debian13"
    # In the kernel report for which the lab must fail the run.
    report: str = ""

    def launch(self, *words):
        folder = shutil.copytree(GUEST, self.output / "work")
        make = 'make -C "$KDIR" M="$1" modules'
        built = lab("exec", "--distro", self.distro, "sh", "-c", make, "sh", folder / "planted")
        script = GUEST / "planted.sh"
        moved = (folder / script.name if word == script else word for word in words)
        return built if built.status else super().launch(*moved)

    def check_lab(self):
        assert self.run.status == 1
        (problem,) = self.verdict.problems
        assert re.fullmatch(f"the kernel of node0 warned: WARNING: .*{self.report}.*", problem)


def planted(name, options, cases, **more):
    return Planted(f"planted-{name}", options, f"planted.sh {cases}", cases.split(), **more)


test_planted = suite_tests(
    planted("warning", "--node rxe --cpus 1", "warn_at_removal", report="planted_remove"),
    planted(
        "debug",
        f"--node arbel --no-sm {DEBUG}",
        "nothing_leaked kept_address_space_is_found kept_task_is_found map_twice",
        distro="debug",
        report="add_dma_entry",
        full=True,
    ),
)
