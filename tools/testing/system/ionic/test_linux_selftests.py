# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernel's selftests of network drivers pass with weft_ionic wherever they do with ionic."""

import shutil

import pytest

from harness import GUEST, Suite, lab

PROGRAMS = "ping.py queues.py stats.py hw/csum.py hw/rss_ctx.py hw/pp_alloc_fail.py"
OPTIONS = "--node ionic,ionic-v1 --ethernet-only --package python3-yaml --package iperf3"
UNPACK = """
    mkdir linux; cd linux
    tar -xf /usr/src/linux-source-*.tar.xz --strip-components=1 --wildcards --no-anchored \\
        tools/testing/selftests/drivers/net tools/testing/selftests/net/lib \\
        tools/testing/selftests/kselftest.h tools/net/ynl Documentation/netlink
    # Linux 6.12's csum.py has come to use this, which its library lacks.
    echo 'NetDrvEpEnv.remote_ifname = "far"' >>tools/testing/selftests/drivers/net/lib/py/env.py
    cd tools/testing/selftests/net/lib
    gcc -O2 -I../.. -o csum csum.c
"""


class LinuxSelftests(Suite):
    def launch(self, *words):
        *options, script = words[: -len(PROGRAMS.split())]
        folder = self.output / "work"
        folder.mkdir()
        for path in (GUEST / "ktap.sh", *GUEST.glob("ionic_*.sh")):
            shutil.copy(path, folder)
        done = lab("exec", "--package", "linux-source", "sh", "-ec", UNPACK, cwd=folder)
        if done.status:
            return done
        return super().launch(*options, folder / script.name, *PROGRAMS.split())

    def passed(self):
        assert not self.verdict.problems, self.run.ending
        return {case.name for case in self.results() if case.ok and case.skip is None}


THEIRS, OURS = (
    LinuxSelftests(f"ionic-linux-{name}", options, f"ionic_net.sh {PROGRAMS}", (), full=True)
    for name, options in (("in-tree", f"{OPTIONS} --in-tree"), ("weft", OPTIONS))
)


@pytest.mark.full
def test_what_passes_with_linuxs_driver_passes_with_ours():
    theirs = THEIRS.passed()
    assert len(theirs) >= 15, THEIRS.run.ending
    assert theirs - OURS.passed() == set()
