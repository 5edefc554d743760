# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""QEMU's command line for a guest."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import host
from .builds import FENCE_PLUGIN
from .plan import MANAGEMENT_SLOT, Node, Plan
from .process import Command
from .sandbox import Root
from .simulator import SOCKETS, fences_path, socket_path

KERNEL_ARGUMENTS = (
    "console=ttyS0",
    # The serial port is slow. Warnings still reach it, and start lets the rest through later.
    "loglevel=5",
    "printk.devkmsg=on",
    # Scripts count lines of dmesg. A long run fills the usual 128 KiB, and then a count can fall.
    "log_buf_len=2M",
    "panic=-1",
    "oops=panic",
    # These protect nothing in a throwaway guest, and an emulated one pays dearly for them.
    "mitigations=off",
    "lsm=capability",
    "cryptomgr.notests",
    "initcall_blacklist=jent_mod_init",
    # Each change to kernel code interrupts all running processors, so start adds the others.
    "maxcpus=1",
    "noreplace-smp",
    # A busy host delays the emulated timers, which these checks would take for broken ones.
    "no_timer_check",
    "tsc=reliable",
)
IOMMU_ARGUMENTS = ("intel_iommu=on", "iommu.strict=1")
IPXE_MEMORY_MIB = 256


@dataclass(frozen=True)
class Board:
    """A machine with no cards and no disks."""

    cpu: str
    cpus: int
    memory_mib: int
    iommu: bool = False
    counted: bool = False
    # Where the plugin counts fences, if stores to the adapters are to be combined
    fences: str | None = None

    @property
    def kvm(self) -> bool:
        return host.has_kvm() and not self.counted and not self.fences


@dataclass(frozen=True)
class Boot:
    board: Board
    kernel: Path
    initramfs: Path
    arguments: tuple[str, ...]
    # The state from which the machine resumes, instead of booting
    state: Path | None = None
    # What the kernel had printed by then
    console: tuple[str, ...] = ()


def board(plan: Plan, node: Node) -> Board:
    fences = fences_path(node) if plan.write_combining else None
    return Board(node.cpu, node.cpus, plan.memory_mib, plan.iommu, plan.count_instructions, fences)


class Machine:
    """The options of one QEMU, and the host files that they name."""

    def __init__(self, name: str, board: Board, binds: Mapping[str, Path]) -> None:
        self.words = ["qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot"]
        self._board = board
        self._binds = dict(binds)
        self.add("-name", name)
        self.add("-display", "none")
        self.add("-smp", str(board.cpus))
        if board.counted:
            self.add("-icount", "shift=0")
        if board.fences:
            self.add("-plugin", f"file={FENCE_PLUGIN},counter={board.fences}")
        if board.kvm:
            self.add("-accel", "kvm,kernel-irqchip=split")
            # The models' BARs are trapped, and KVM cannot emulate a MOVDIR64B that writes to one.
            self.add("-cpu", "host,movdir64b=off")
        else:
            self.add("-accel", "tcg")
            self.add("-cpu", board.cpu)
        # The models reach guest memory by mapping this file.
        self.add("-object", f"memory-backend-memfd,id=ram,size={board.memory_mib}M,share=on")
        self.add("-machine", "q35,memory-backend=ram,sata=off,smbus=off,i8042=off,smm=off")
        self.add("-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off")
        if board.iommu:
            self.add("-device", "intel-iommu,caching-mode=on")

    def adapters(self, node: Node) -> None:
        for adapter in node.adapters:
            port = f"port{adapter.slot}"
            self.add(
                "-device",
                f"pcie-root-port,id={port},addr={adapter.slot:x},chassis={adapter.slot},hotplug=off",
            )
            if adapter.model:
                function = {
                    "driver": "vfio-user-pci",
                    "bus": port,
                    "socket": {"type": "unix", "path": socket_path(adapter.name)},
                    "x-no-posted-writes": bool(self._board.fences),
                }
                vfs = adapter.family.vfs.get(adapter.model, 0)
                self.add("-device", json.dumps({**function, "multifunction": bool(vfs)}))
                for number in range(1, vfs + 1):
                    socket = {"type": "unix", "path": socket_path(f"{adapter.name}.{number}")}
                    vf = {**function, "addr": f"0.{number}", "socket": socket}
                    self.add("-device", json.dumps(vf))
            else:
                self.nic(node, adapter.name, adapter.slot, f"bus={port}")

    def add(self, option: str, value: str) -> None:
        self.words += [option, value]

    def file(self, path: Path) -> str:
        """Show QEMU a host path, under a name that needs no quoting in an option."""
        name = f"/tmp/file{len(self._binds)}"
        self._binds[name] = path
        return name

    def nic(self, node: Node, name: str, slot: int, place: str) -> None:
        mac = f"02:00:00:00:{node.index + 1:02x}:{slot:02x}"
        self.add("-netdev", f"stream,id=net{slot},addr.type=unix,addr.path={socket_path(name)}")
        self.add("-device", f"virtio-net-pci,netdev=net{slot},mac={mac},romfile=,{place}")

    def console(self, descriptor: int) -> None:
        self.add("-chardev", f"socket,id=console,fd={descriptor}")
        self.add("-serial", "chardev:console")

    def linux(self, boot: Boot) -> None:
        self.add("-kernel", self.file(boot.kernel))
        self.add("-initrd", self.file(boot.initramfs))
        self.add("-append", " ".join(boot.arguments))
        # It has a new value in each QEMU, which makes a resumed kernel reseed its random numbers.
        self.add("-device", "vmgenid")
        self.add("-global", "migration.mapped-ram=on")
        if boot.state:
            self.add("-incoming", f"file:{self.file(boot.state)}")
            # The agent has been waiting for this port to appear.
            self.add("-chardev", "null,id=resumed")
            self.add("-device", "isa-debugcon,chardev=resumed")

    def command(self, tools: Root) -> Command:
        return tools.command(self.words, binds=self._binds)


def linux(
    node: Node,
    boot: Boot,
    disks: Sequence[Path],
    *,
    sockets: Path,
    console: int,
    ports: Mapping[str, int],
) -> Machine:
    """`console` and `ports` are the descriptors of the serial port and the named virtio ports."""
    machine = Machine(node.name, boot.board, {SOCKETS: sockets})
    machine.adapters(node)
    machine.nic(node, node.name, MANAGEMENT_SLOT, f"addr={MANAGEMENT_SLOT:x}")
    machine.linux(boot)
    for disk in disks:
        machine.add("-drive", f"file={machine.file(disk)},if=virtio,format=raw,readonly=on")
    machine.console(console)
    machine.add("-device", f"virtio-serial-pci,max_ports={len(ports) + 1}")
    for name, descriptor in ports.items():
        machine.add("-chardev", f"socket,id={name},fd={descriptor}")
        machine.add("-device", f"virtserialport,chardev={name},name={name}")
    return machine


def ipxe(node: Node, image: Path, *, sockets: Path, script: Path, console: int) -> Machine:
    machine = Machine(node.name, Board(node.cpu, node.cpus, IPXE_MEMORY_MIB), {SOCKETS: sockets})
    machine.adapters(node)
    # With no graphics the BIOS, which iPXE prints through, writes to the serial port.
    machine.add("-machine", "graphics=off")
    machine.add("-kernel", machine.file(image))
    machine.add("-initrd", machine.file(script))
    machine.console(console)
    return machine
