# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What weft-lab refuses before it boots anything."""

import asyncio

import pytest

from harness import lab
from weftlab import LabError, kernel_tree, stock
from weftlab.cache import Cache, Entry
from weftlab.sandbox import Root


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --node arbl x", "did you mean arbel?); choose from arbel, sinai, "),
        ("run --node arbel, x", "unknown family ''"),
        (
            "run --distro tools x",
            "choose from debian12, debian13, debian13-backports, debian13-rt, ",
        ),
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
        ("run --share /usr x", "/usr would hide the guest's own files"),
        ("run --share missing x", "'missing' is not a folder"),
        ("run --package ./Makefile x", "'./Makefile' is not a Debian package"),
        ("up --name a/b", "is not up to 64 letters"),
        ("on first true", "neither a guest's number nor 'all'"),
        ("on 0", "a COMMAND must follow"),
        ("on 0 --name x true", "options must come before it"),
        ("run --package linux-image-rt-amd64 x", "choose a kernel with --distro or --kernel"),
        ("shell --kernel ./scripts", "scripts has no .config; run 'make bzImage modules' there"),
        ("shell --kernel debain12", "did you mean debian12?"),
        ("walk", "'run', 'shell', 'exec'"),
    ],
)
def test_bad_command_line(words, message):
    run = lab(*words.split())
    assert (run.status, run.stdout) == (2, "")
    assert message in run.stderr


@pytest.mark.parametrize(
    ("lacking", "words", "message"),
    [
        ("FUSE_FS", "--node cdma", "was built without CONFIG_FUSE_FS\n"),
        ("", "--node hfi", "without CONFIG_INFINIBAND_USER_MAD, CONFIG_INFINIBAND_IPOIB\n"),
        ("", "--node cdma --iommu", "without CONFIG_INTEL_IOMMU\n"),
        ("", "--node rxe", "has no module rdma_rxe\n"),
    ],
)
def test_kernel_tree_that_lacks_something(tmp_path, lacking, words, message):
    for name in kernel_tree.BUILT_FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    lines = (f"CONFIG_{name}=m\n" for name in kernel_tree.OPTIONS if name != lacking)
    (tmp_path / ".config").write_text("".join(lines))
    run = lab("shell", "--kernel", tmp_path, *words.split())
    assert run.status == 2
    assert run.stderr.endswith(message)


def test_stock_provider_without_micromamba(monkeypatch, tmp_path):
    root = Root("root", (Entry(tmp_path, 0),))
    monkeypatch.setenv("WEFT_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LabError, match="install micromamba"):
        asyncio.run(stock.provider(Cache(), root))
