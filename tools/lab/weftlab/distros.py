# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The Debian roots that the lab knows."""

from dataclasses import dataclass, field, replace

from .kernel_tree import KernelTree


@dataclass(frozen=True)
class Distro:
    name: str
    suite: str
    packages: tuple[str, ...]
    backports: tuple[str, ...] = ()
    # mmdebstrap's name for the packages that come without being asked for.
    variant: str = "apt"
    # Takes the place of its kernel. The root is the same, so this is no part of the cache's key.
    tree: KernelTree | None = field(default=None, repr=False)


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _flavour(name: str) -> tuple[str, ...]:
    return (f"linux-image-{name}", f"linux-headers-{name}")


_KERNEL = _flavour("amd64")
_KERNEL_PARTS = _names("linux-base-amd64 linux-modules-amd64")

# One root is both the guest and the place where its modules and programs are built.
_GUEST = _names("""
    dkms gcc ccache make libc6-dev libibverbs-dev librdmacm-dev libibumad-dev sparse
    busybox-static kmod procps iproute2 iputils-ping pciutils ethtool driverctl netbase
    rdma-core ibverbs-providers ibverbs-utils rdmacm-utils python3-pyverbs
    perftest opensm infiniband-diags
    dnsmasq-base socat strace less xz-utils openssh-client openssh-server elfutils
""")

DISTROS = {
    distro.name: distro
    for distro in (
        Distro("debian12", "bookworm", _GUEST + _KERNEL),
        Distro("debian13", "trixie", _GUEST + _KERNEL),
        Distro("debian13-backports", "trixie", _GUEST, backports=_KERNEL + _KERNEL_PARTS),
        Distro("debian13-rt", "trixie", _GUEST + _flavour("rt-amd64")),
    )
}
DEFAULT_DISTRO = DISTROS["debian13"]

# The root of DEBUG_BASE under a small kernel with every check on.
DEBUG_BASE = DISTROS["debian13"]
DEBUG = DISTROS["debug"] = replace(DEBUG_BASE, name="debug")

# Runs QEMU and weft-sim. No earlier QEMU in Debian has the vfio-user-pci device.
TOOLS = Distro(
    "tools",
    "trixie",
    _names("""
        gcc ccache make libc6-dev meson pkgconf xz-utils zstd erofs-utils python3
        libjson-c-dev libcmocka-dev libdeflate-dev libisal-dev
    """),
    backports=_names("qemu-system-x86 qemu-system-common qemu-system-data seabios"),
)

# Debian 12's ipxe.lkrn has the Arbel driver.
IPXE = Distro("ipxe", "bookworm", ("ipxe",), variant="extract")
IPXE_ADAPTER = "arbel"
