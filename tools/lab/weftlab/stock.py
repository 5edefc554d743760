# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A newer rdma-core than Debian's, for the providers that Debian's lacks.

A provider works only with the libibverbs of its own release. So the layer replaces Debian's
libibverbs and providers, and keeps the rest: librdmacm, the tools, perftest and pyverbs.
"""

import re
import shutil
from pathlib import Path

from . import LabError, process
from .cache import Cache, Entry
from .sandbox import Root

RELEASE = 65
PREFIX = Path("/opt/rdma-core")
LIBRARIES = Path("usr/lib/x86_64-linux-gnu")
# The new libibverbs asks these for symbol versions, which Debian's copies lack.
NETLINK = ("libnl-3.so.200", "libnl-route-3.so.200")
PRIVATE = b"IBVERBS_PRIVATE_%d" % RELEASE
# These call one private function, ibv_query_gid_type(), which is the same in both releases.
PRIVATE_CALLERS = ("usr/bin/ibv_devinfo", "usr/lib/python3/dist-packages/pyverbs/device.*.so")


def _elf_hash(name: bytes) -> bytes:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value >> 24 & 0xF0)) & 0x0FFFFFFF
    return value.to_bytes(4, "little")


def _retarget(program: bytes) -> bytes:
    """Make a program ask for this release's private symbol version, by name and by hash."""
    (old,) = set(re.findall(rb"IBVERBS_PRIVATE_\d\d", program))
    return program.replace(old, PRIVATE).replace(_elf_hash(old), _elf_hash(PRIVATE), 1)


async def provider(cache: Cache, root: Root) -> Entry:
    async def build(draft: Path, log: Path) -> None:
        if not shutil.which("micromamba"):
            raise LabError(
                f"the stock provider is in rdma-core {RELEASE}, which Debian lacks; "
                "install micromamba, and the lab will get it from conda-forge"
            )
        tree = draft / "tree"
        prefix = tree / PREFIX.relative_to("/")
        command = [
            *("micromamba", "create", "--yes", "--no-deps", "--always-copy"),
            *("--prefix", str(prefix), "--relocate-prefix", str(PREFIX)),
            *("--override-channels", "--channel", "conda-forge", f"rdma-core={RELEASE}", "libnl"),
        ]
        await process.run(command, log)

        (tree / LIBRARIES).mkdir(parents=True)
        verbs = [path.name for path in prefix.glob("lib/*.so.1") if PRIVATE in path.read_bytes()]
        for name in (*verbs, *NETLINK):
            (tree / LIBRARIES / name).symlink_to(PREFIX / "lib" / name)
        for caller in (path for pattern in PRIVATE_CALLERS for path in root.base.glob(pattern)):
            copy = tree / caller.relative_to(root.base)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(_retarget(caller.read_bytes()))
            shutil.copymode(caller, copy)

    inputs = (root, Path(__file__).read_bytes())
    return await cache.get(f"stock-{root.name}", inputs, f"getting rdma-core {RELEASE}", build)
