# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The first command of the README."""

import re

from harness import command


def test_demo():
    run = command("make", "demo")
    assert run.status == 0, run.ending
    server, client = ("\n".join(run.lines(guest)) for guest in ("node0", "node1"))
    assert re.search(r"(?m)^weft/.*: installed", server)
    assert "Kernel driver in use: weft_arbel" in server
    assert server.count("State: Active") == 2
    assert "1000 iters in" in client
    assert re.search(r"(?m)^ 65536 +1000 +\d", client)
