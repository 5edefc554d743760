# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The adapter families, as the files in tools/lab/families describe them."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from . import LAB

# These serve any InfiniBand adapter.
SMI_FOLDERS = {"smi", "smi_watch"}


class Link(Enum):
    INFINIBAND = "infiniband"
    ETHERNET = "ethernet"
    # Carries no IP.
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
    ethernet: Sequence[str]
    least_cpus: int


@dataclass(frozen=True)
class InTree:
    driver: str
    # The distros whose kernels lack it.
    absent: Sequence[str] = ()
    # Those that udev would load once the driver has bound.
    modules: Sequence[str] = ()
    unshipped: Unshipped | None = None


@dataclass(frozen=True)
class FixedName:
    """Some software finds a device only under the name PREFIX and a number."""

    prefix: str
    needed_by: str


@dataclass(frozen=True)
class Survival:
    """What a family adds to the tests that every family must survive. Each is PROGRAM:CASES."""

    model: str
    # A command, in the record, with which the driver stops the device.
    shutdown: str
    isolation: Sequence[str] = ()
    replies: Sequence[str] = ()
    fuzzing: Sequence[str] = ()
    debug: Sequence[str] = ()
    # How many kinds of object it lacks, or has too many of for a test to use up.
    inexhaustible: int = 0


@dataclass(frozen=True)
class Family:
    name: str
    title: str
    link: Link
    # A script in guest/managers
    manager: str | None = None
    # What its guests need beyond the root: Debian's packages, and QEMU's model of a processor.
    packages: Sequence[str] = ()
    cpu: str | None = None
    # What middleware must be told where this is a guest's first adapter
    environment: Mapping[str, str] = field(default_factory=dict)
    # weft-sim's names for its PCI functions. A family without any runs on a virtio NIC.
    models: Sequence[str] = ()
    # How many virtual functions a model has, if any
    vfs: Mapping[str, int] = field(default_factory=dict)
    pci_ids: Sequence[str] = ()
    driver: str | None = None
    # The distribution's first, since that one wins where both are installed.
    providers: Sequence[str] = ()
    # Its programs need a provider or a library that Debian does not have.
    libraries: bool = False
    # Other families, whose libraries serve it too.
    shares: Sequence[str] = ()
    capabilities: Sequence[str] = ()
    # Those that each of its models adds to the common ones.
    faults: Sequence[str] = ()
    fixed_name: FixedName | None = None
    in_tree: InTree | None = None
    survival: Survival | None = None

    @property
    def folders(self) -> set[str]:
        """What its parts are called in drivers/, tools/lib and the selftests."""
        own = {self.name, *self.shares} if self.driver or self.shares else set()
        return own | (SMI_FOLDERS if self.link is Link.INFINIBAND else set())


def load(path: Path) -> Family:
    """A key that is misspelt or missing raises an error that names it."""
    keys = tomllib.loads(path.read_text())
    keys["link"] = Link(keys["link"])
    if unshipped := keys.get("in_tree", {}).get("unshipped"):
        keys["in_tree"]["unshipped"] = Unshipped(**unshipped)
    for key, table in (("in_tree", InTree), ("fixed_name", FixedName), ("survival", Survival)):
        if key in keys:
            keys[key] = table(**keys[key])
    return Family(path.stem, **keys)


FAMILIES = {path.stem: load(path) for path in sorted(LAB.glob("families/*.toml"))}

# By the names that --node takes.
ADAPTERS = {name: family for family in FAMILIES.values() for name in family.models or [family.name]}

# Those with a driver of Weft's, which must all pass the tests of survival.
OURS = [family for family in FAMILIES.values() if family.driver]
