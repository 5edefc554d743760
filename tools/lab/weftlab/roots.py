# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Debian roots, built from the host's mirror."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from . import host, process
from .cache import Cache
from .distros import Distro
from .sandbox import Root

# depmod reads every module at each DKMS install. These are most of them, for hardware that no
# guest has.
UNUSED_MODULES = """
    sound net/wireless net/mac80211 net/bluetooth
    drivers/accel drivers/ata drivers/bluetooth drivers/comedi drivers/gpu drivers/hid
    drivers/hwmon drivers/iio drivers/input drivers/isdn drivers/media drivers/mmc drivers/mtd
    drivers/net/can drivers/net/ethernet drivers/net/usb drivers/net/wireless drivers/platform
    drivers/scsi/*/* drivers/staging drivers/usb drivers/video drivers/watchdog
""".split()

ADAPTER_MODULES = ("drivers/net/ethernet/mellanox", "drivers/net/ethernet/pensando")

DPKG_OPTIONS = (
    "force-unsafe-io",
    *(f"path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale", "man")),
    "path-include=/usr/share/doc/rdma-core/tests*",
    *(f"path-exclude=*/lib/modules/*/kernel/{name}*" for name in UNUSED_MODULES),
    *(f"path-include=*/lib/modules/*/kernel/{name}*" for name in ADAPTER_MODULES),
)

# The guests boot from an initramfs of the lab's own, so Debian need not generate one.
INSTALL_ENVIRONMENT = ("env", "INITRD=No", "DEBIAN_FRONTEND=noninteractive")

FETCH_PACKAGES = """
    apt-get update
    apt-get install --download-only --yes --no-install-recommends -- "$@"
"""

ADD_PACKAGES = """
    printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    apt-get install --yes --no-install-recommends -o Dpkg::Use-Pty=false -- "$@"
    apt-get clean
    rm -r /usr/sbin/policy-rc.d /var/lib/apt/lists/*
"""


async def bootstrap(cache: Cache, distro: Distro) -> Root:
    async def build(draft: Path, log: Path) -> None:
        suites = [distro.suite, *([f"{distro.suite}-backports"] if distro.backports else [])]
        packages = [*distro.packages, *(f"{name}/{suites[-1]}" for name in distro.backports)]
        mirror = host.mirror()
        command = [
            *(*INSTALL_ENVIRONMENT, "unshare", "--mount", "mmdebstrap", "--verbose"),
            *("--mode=root", "--architectures=amd64", f"--variant={distro.variant}"),
            f"--include={','.join(packages)}",
            *(f"--dpkgopt={option}" for option in DPKG_OPTIONS),
            *(f"--aptopt={option}" for option in host.apt_proxies()),
            *(distro.suite, str(draft / "tree")),
            *(f"deb {mirror} {suite} main" for suite in suites),
        ]
        await process.run(command, log)

    entry = await cache.get(
        f"root-{distro.name}", (distro, DPKG_OPTIONS), f"building the {distro.name} root", build
    )
    return Root(distro.name, (entry,))


def _inside(package: Path) -> str:
    with package.open("rb") as file:
        return f"/tmp/{hashlib.file_digest(file, 'sha256').hexdigest()}.deb"


async def add_packages(cache: Cache, root: Root, packages: Iterable[str | Path]) -> Root:
    """A file's dependencies come from Debian too."""
    wanted = {_inside(each) if isinstance(each, Path) else each: each for each in packages}
    files = {name: each for name, each in wanted.items() if isinstance(each, Path)}
    names = sorted(wanted)
    if not names:
        return root

    async def build(draft: Path, log: Path) -> None:
        # The network brings the host's certificates, mounted on a file that a package may replace.
        for script, network in ((FETCH_PACKAGES, True), (ADD_PACKAGES, False)):
            words = [*INSTALL_ENVIRONMENT, "sh", "-ec", script, "sh", *names]
            await process.run(root.command(words, binds=files, layer=draft, network=network), log)

    title = (
        f"adding {', '.join(sorted(Path(each).name for each in wanted.values()))} to {root.name}"
    )
    return root.with_layers(await cache.get(f"packages-{root.name}", (root, names), title, build))
