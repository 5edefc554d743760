# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What one run consists of: its guests, their adapters and their addresses."""

from dataclasses import dataclass, replace
from pathlib import Path

from .distros import IPXE_ADAPTER, Distro
from .fabric import Cable
from .families import ADAPTERS, SMI_FOLDERS, Family, InTree, Link, Unshipped
from .script import Script
from .shares import Share

# Addresses come from ranges reserved for documentation and benchmarks, which no network routes.
MANAGEMENT_NETWORK = "192.0.2"
RDMA_NETWORKS = {Link.INFINIBAND: "198.18", Link.ETHERNET: "198.19"}
ROCE_NETWORK_6 = "2001:db8:19"

DEFAULT_CPU = "Nehalem"
DEFAULT_CPUS = 2
MAX_NODES = 64
MAX_ADAPTERS = 8
MANAGEMENT_SLOT = 0x0F
FIRST_ADAPTER_SLOT = 0x10


@dataclass(frozen=True)
class Adapter:
    name: str
    # As --node names it.
    kind: str
    driver: str
    # The PCI slot of its root port, by which the guest finds it.
    slot: int
    # Empty if it carries no IP.
    address: str
    # The driver whose known bugs the model lets pass.
    tolerate: str | None
    # Only Ethernet adapters have one.
    address6: str = ""

    @property
    def family(self) -> Family:
        return ADAPTERS[self.kind]

    @property
    def model(self) -> str | None:
        return self.kind if self.family.models else None

    @property
    def in_tree(self) -> InTree | None:
        """The kernel's own driver, if the adapter starts with that."""
        return self.family.in_tree if self.driver != self.family.driver else None

    @property
    def unshipped(self) -> Unshipped | None:
        return self.in_tree.unshipped if self.in_tree else None


@dataclass(frozen=True)
class Node:
    index: int
    name: str
    adapters: tuple[Adapter, ...]
    cpus: int = 1
    stock_provider: bool = False
    ethernet_only: bool = False

    @property
    def address(self) -> str:
        return f"{MANAGEMENT_NETWORK}.{self.index + 1}"

    @property
    def cpu(self) -> str:
        return next(filter(None, (each.family.cpu for each in self.adapters)), DEFAULT_CPU)

    def has(self, link: Link) -> bool:
        return any(adapter.family.link is link for adapter in self.adapters)

    @property
    def unshipped(self) -> list[Unshipped]:
        """The in-tree modules that the lab must build for this guest."""
        wanted = () if self.ethernet_only else (adapter.unshipped for adapter in self.adapters)
        return list({module.module: module for module in wanted if module}.values())

    @property
    def library_folders(self) -> set[str]:
        """The families whose libraries the guest gets."""
        replaced = self.stock_provider or self.ethernet_only
        return {
            folder
            for family in (adapter.family for adapter in self.adapters)
            if family.libraries and not (replaced and family.link is Link.ETHERNET)
            for folder in family.folders
        }


def linux_node(
    index: int,
    kinds: list[str],
    *,
    in_tree: bool,
    cpus: int | None,
    stock_provider: bool,
    ethernet_only: bool,
) -> Node:
    adapters: list[Adapter] = []
    for number, kind in enumerate(kinds):
        family = ADAPTERS[kind]
        subnet = sum(earlier.family.link is family.link for earlier in adapters)
        roce = family.link is Link.ETHERNET
        network = RDMA_NETWORKS.get(family.link)
        if family.driver and not in_tree:
            driver = family.driver
        elif family.in_tree:
            driver = family.in_tree.driver
        else:
            raise ValueError(f"Linux has no driver of its own for {kind}")
        adapters.append(
            Adapter(
                name=f"node{index}.{number}",
                kind=kind,
                driver=driver,
                slot=FIRST_ADAPTER_SLOT + number,
                address=f"{network}.{subnet}.{index + 1}" if network else "",
                tolerate=None if driver == family.driver else "in-tree",
                address6=f"{ROCE_NETWORK_6}:{subnet}::{index + 1}" if roce else "",
            )
        )
    node = Node(index, f"node{index}", tuple(adapters), DEFAULT_CPUS, stock_provider, ethernet_only)
    enough = max([node.cpus, *(module.least_cpus for module in node.unshipped)])
    return replace(node, cpus=cpus or enough)


def ipxe_node(index: int) -> Node:
    adapter = Adapter("ipxe.0", IPXE_ADAPTER, "ipxe", FIRST_ADAPTER_SLOT, "", tolerate="ipxe")
    return Node(index, "ipxe", (adapter,))


@dataclass(frozen=True)
class Plan:
    # By which `on` and `down` find it
    name: str
    nodes: tuple[Node, ...]
    distro: Distro
    # The distro whose kernel and modules they have.
    kernel: Distro
    # With none the guests are left running if it is `detached`, and otherwise get a shell.
    script: Script | None
    arguments: tuple[str, ...]
    detached: bool
    typed_in: Path
    shares: tuple[Share, ...]
    # The guests' working directory
    directory: Path
    # By name, or as files
    packages: tuple[str | Path, ...]
    selftests: bool
    memory_mib: int
    iommu: bool
    count_instructions: bool
    write_combining: bool
    kernel_arguments: tuple[str, ...]
    # Between InfiniBand switches. With none there is one switch.
    cables: tuple[Cable, ...]
    subnet_manager: bool
    ipxe_script: Path | None
    timeout: int | None
    pcap: Path | None
    commands: Path | None
    output: Path | None
    junit: Path | None

    @property
    def inputs(self) -> list[Path]:
        """The host's files and folders that it needs."""
        files = (self.script and self.script.path, self.ipxe_script, *self.packages)
        return [*(share.host for share in self.shares), *(f for f in files if isinstance(f, Path))]

    @property
    def ipxe(self) -> Node | None:
        return ipxe_node(len(self.nodes)) if self.ipxe_script else None

    @property
    def folders(self) -> set[str]:
        """The families whose selftests suit this run."""
        adapters = (adapter for node in self.nodes for adapter in node.adapters)
        return {folder for adapter in adapters for folder in adapter.family.folders}

    @property
    def driver_folders(self) -> set[str]:
        """The modules that are built for it. weft_smi serves the kernel's own drivers too."""
        adapters = (adapter for node in self.nodes for adapter in node.adapters)
        ours = (each.family for each in adapters if each.driver == each.family.driver)
        folders = {folder for family in ours for folder in family.folders}
        return folders | self.folders & SMI_FOLDERS

    @property
    def managers(self) -> dict[str, Adapter]:
        """Each subnet manager runs on the first adapter that needs it."""
        adapters = [adapter for node in self.nodes for adapter in node.adapters]
        found = {each.family.manager: each for each in reversed(adapters) if each.family.manager}
        return found if self.subnet_manager else {}


@dataclass(frozen=True)
class Job:
    """A command to run natively in a root, with no guest."""

    distro: Distro
    packages: tuple[str | Path, ...]
    command: tuple[str, ...]
    # The only place where its changes last
    project: Share
    directory: Path
    shares: tuple[Path, ...]
