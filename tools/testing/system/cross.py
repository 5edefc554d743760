# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Build the modules against Debian's headers for arm64, and print the machine of each."""

import asyncio
import subprocess
import sys

from weftlab import CHECKOUT, builds, host, roots
from weftlab.cache import Cache
from weftlab.distros import DEFAULT_DISTRO
from weftlab.sources import Sources

# The other half of the headers, and Kbuild's programs, are those of the root's own kernel.
FETCH = """
    dpkg --add-architecture arm64
    apt-get update
    apt-get download "linux-headers-${KVER%amd64}arm64:arm64"
    dpkg-deb --fsys-tarfile ./*.deb | tar -x -C / ./usr/src
    rm -r /var/lib/apt/lists/*
"""

BUILD = """
    make -j"$(nproc)" KDIR="/usr/src/linux-headers-${KVER%amd64}arm64" KVER="${KVER%amd64}arm64" \\
        O=/tmp/out ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- KCFLAGS=-Werror 2>&1
    for module in /tmp/out/drivers/*/*.ko; do
        echo "${module##*/}: $(readelf -h "$module" | sed -n 's/ *Machine: *//p')"
    done
"""


async def main():
    with Cache() as cache:
        root = await roots.bootstrap(cache, DEFAULT_DISTRO)
        root = await roots.add_packages(cache, root, ["gcc-aarch64-linux-gnu"])
        title = "fetching the headers for arm64"
        headers = await builds.layer(cache, root, "arm64", title, FETCH, Sources(), network=True)
        command = root.with_layers(headers).command(
            ["sh", "-ec", BUILD], binds={"/tmp/weft": CHECKOUT}, directory="/tmp/weft"
        )
        return subprocess.run(command, check=False).returncode


host.install(*host.PACKAGES)
host.become_root()
sys.exit(asyncio.run(main()))
