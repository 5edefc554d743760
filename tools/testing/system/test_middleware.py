# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""UCX, libfabric and Open MPI use each adapter with the manual's settings, and never TCP."""

import shutil

from harness import EXAMPLES, GUEST, Suite, lab, suite_tests

PACKAGES = "--package openmpi-bin --package ucx-utils --package libfabric-bin"
CASES = """
    ucx libfabric mpi_over_ucx mpi_over_libfabric
    ucx_has_no_fallback libfabric_has_no_fallback mpi_has_no_fallback
""".split()


class MiddlewareSuite(Suite):
    def launch(self, *words):
        *options, script = words
        folder = shutil.copytree(EXAMPLES / "mpi", self.output / "work")
        for path in (script, GUEST / "ktap.sh"):
            shutil.copy(path, folder)
        built = lab(*"exec --package libopenmpi-dev mpicc ring.c -o ring".split(), cwd=folder)
        return built if built.status else super().launch(*options, folder / script.name)

    def check_run(self):
        super().check_run()
        # Two jobs of 1 MiB, and 25 messages of 64 KiB
        assert min(each["sent"] for each in self.verdict.traffic.values()) > 3 << 20


test_middleware = suite_tests(
    *(
        MiddlewareSuite(
            f"middleware-{adapter}",
            f"--node {adapter} --node {adapter} --cpus 1 {PACKAGES}",
            "middleware.sh",
            CASES,
            full=True,
        )
        for adapter in ("arbel", "hfi", "ionic", "rxe")
    )
)

test_libfabric_advice = suite_tests(
    Suite(
        "libfabric-advice",
        f"--node arbel --node arbel --cpus 1 {PACKAGES}",
        "libfabric_advice.sh",
        ["refusal_says_what_to_set", "advice_works"],
        full=True,
    )
)
