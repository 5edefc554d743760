# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What weft-lab refuses before it boots anything."""

import asyncio

import pytest

from harness import lab
from weftlab import LabError, stock
from weftlab.cache import Cache, Entry
from weftlab.sandbox import Root


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --node arbl x", "did you mean arbel?); choose from arbel, sinai, "),
        ("run --node arbel, x", "unknown family ''"),
        ("run --distro tools x", "choose from debian12, debian13, debian13-backports, debug\n"),
        ("run --frobnicate x", "[--in-tree-node N]"),
        ("shell --frobnicate", "unknown option '--frobnicate'"),
        ("run --cpus 0 x", "not a number from 1 to"),
        ("run --memory lots x", "512M or 2G"),
        ("run --memory 1M x", "at least 256M"),
        ("run --fabric star x", "'star' is not ring:N, torus:WxH, or cables"),
        ("run --fabric torus:99999x99999 x", "1 to 256 switches"),
        ("run --fabric ring:0 x", "1 to 256 switches"),
        ("run --fabric 0-1,1-3 x", "switch 2 has 0 cables"),
        ("run --timeout soon x", "not a number"),
        ("run --package a;b x", "not the name of a Debian package"),
        ("run --in-tree-node 2 scripts/weft-lab", "the guests are 0 to 1"),
        ("run --stock-provider-node 2 scripts/weft-lab", "the guests are 0 to 1"),
        ("shell --node ionic --in-tree --distro debian13", "use --distro debian13-backports"),
        ("shell --node ionic --in-tree --ethernet-only --distro debian12", "has no ionic;"),
        ("shell --node ionic --in-tree --cpus 3", "ionic_rdma needs --cpus 4 or more"),
        ("shell --node hfi --in-tree --distro debian13-backports", "has no ib_qib;"),
        ("shell --node cdma --in-tree", "no driver of its own for cdma"),
        ("shell --node arbel --in-tree --distro debug", "has no ib_mthca;"),
        ("run missing.sh", "'missing.sh' is not a file"),
        ("run scripts", "'scripts' is not a file"),
        ("run", "required: SCRIPT"),
        ("run --", "SCRIPT"),
        ("walk", "'run', 'shell', 'exec'"),
    ],
)
def test_bad_command_line(words, message):
    run = lab(*words.split())
    assert (run.status, run.stdout) == (2, "")
    assert message in run.stderr


def test_stock_provider_without_micromamba(monkeypatch, tmp_path):
    root = Root("root", (Entry(tmp_path, 0),))
    monkeypatch.setenv("WEFT_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LabError, match="install micromamba"):
        asyncio.run(stock.provider(Cache(), root))
