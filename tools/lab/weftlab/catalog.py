# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The adapter families and Debian roots that the lab knows."""

from dataclasses import dataclass, replace
from enum import Enum

# These serve any InfiniBand adapter.
SMI_FOLDERS = {"smi", "smi_watch"}


class Link(Enum):
    INFINIBAND = "infiniband"
    ETHERNET = "ethernet"
    # Carries no IP, and needs no manager.
    CDMA = "cdma"


@dataclass(frozen=True)
class Unshipped:
    """The RDMA half of an in-tree driver, which is in Debian's kernel source but not its kernel."""

    module: str
    # The one distro whose source has it.
    distro: str
    directory: str
    # The directory of the other half, whose headers it includes.
    headers: str
    # The distros whose kernels have that half.
    ethernet: tuple[str, ...]
    least_cpus: int


IONIC_RDMA = Unshipped(
    "ionic_rdma",
    "debian13-backports",
    "drivers/infiniband/hw/ionic",
    "drivers/net/ethernet/pensando/ionic",
    ethernet=("debian13", "debian13-backports"),
    least_cpus=4,
)


@dataclass(frozen=True)
class Family:
    name: str
    link: Link
    in_tree_driver: str | None
    weft_driver: str | None = None
    # weft-sim's name for the PCI function. A family without one runs on a virtio NIC.
    model: str | None = None
    unshipped: Unshipped | None = None
    # Its programs need a provider or a library that Debian does not have.
    needs_libraries: bool = False
    # The distros whose kernels lack its in-tree driver.
    absent: tuple[str, ...] = ("debug",)

    @property
    def folders(self) -> set[str]:
        """What its parts are called in drivers/, tools/lib and the selftests."""
        own = {self.weft_driver.removeprefix("weft_")} if self.weft_driver else set()
        return own | (SMI_FOLDERS if self.link is Link.INFINIBAND else set())


FAMILIES = {
    family.name: family
    for family in (
        Family("arbel", Link.INFINIBAND, "ib_mthca", "weft_arbel", model="arbel"),
        Family("sinai", Link.INFINIBAND, "ib_mthca", "weft_arbel", model="sinai"),
        *(
            Family(
                name,
                Link.ETHERNET,
                "ionic",
                "weft_ionic",
                model=name,
                unshipped=IONIC_RDMA,
                needs_libraries=True,
            )
            for name in ("ionic", "ionic-v1")
        ),
        *(
            Family(
                name,
                Link.INFINIBAND,
                "ib_qib",
                "weft_hfi",
                model=name,
                needs_libraries=True,
                absent=("debian13-backports", "debug"),
            )
            for name in ("hfi", "hfi-dual")
        ),
        Family("cdma", Link.CDMA, None, "weft_cdma", model="cdma", needs_libraries=True),
        Family("rxe", Link.ETHERNET, "rdma_rxe", absent=()),
    )
}


@dataclass(frozen=True)
class Distro:
    name: str
    suite: str
    packages: tuple[str, ...]
    backports: tuple[str, ...] = ()
    # mmdebstrap's name for the packages that come without being asked for.
    variant: str = "apt"


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_KERNEL = _names("linux-image-amd64 linux-headers-amd64")
_KERNEL_PARTS = _names("linux-base-amd64 linux-modules-amd64")

# One root is both the guest and the place where its modules and programs are built.
_GUEST = _names("""
    dkms gcc ccache make libc6-dev libibverbs-dev librdmacm-dev libibumad-dev sparse
    busybox-static kmod procps iproute2 iputils-ping pciutils ethtool driverctl netbase
    rdma-core ibverbs-providers ibverbs-utils rdmacm-utils python3-pyverbs
    perftest opensm infiniband-diags
    dnsmasq-base socat strace less xz-utils
""")

DISTROS = {
    distro.name: distro
    for distro in (
        Distro("debian12", "bookworm", _GUEST + _KERNEL),
        Distro("debian13", "trixie", _GUEST + _KERNEL),
        Distro("debian13-backports", "trixie", _GUEST, backports=_KERNEL + _KERNEL_PARTS),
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
IPXE_FAMILY = FAMILIES["arbel"]
