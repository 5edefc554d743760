# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""QEMU's command line for a guest."""

import json
from collections.abc import Mapping
from pathlib import Path

from . import host
from .builds import FENCE_PLUGIN
from .images import Images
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


class Machine:
    """The options of one QEMU, and the host files that they name."""

    def __init__(
        self,
        node: Node,
        sockets: Path,
        memory_mib: int,
        iommu: bool,
        counted: bool = False,
        combining: bool = False,
    ) -> None:
        self._node = node
        self._words = ["qemu-system-x86_64", "-nodefaults", "-no-user-config", "-no-reboot"]
        self._binds = {SOCKETS: sockets}
        self.add("-name", node.name)
        self.add("-display", "none")
        self.add("-smp", str(node.cpus))
        if counted:
            self.add("-icount", "shift=0")
        if combining:
            self.add("-plugin", f"file={FENCE_PLUGIN},counter={fences_path(node)}")
        if host.has_kvm() and not counted and not combining:
            self.add("-accel", "kvm,kernel-irqchip=split")
            # The models' BARs are trapped, and KVM cannot emulate a MOVDIR64B that writes to one.
            self.add("-cpu", "host,movdir64b=off")
        else:
            self.add("-accel", "tcg")
            self.add("-cpu", node.cpu)
        # The models reach guest memory by mapping this file.
        self.add("-object", f"memory-backend-memfd,id=ram,size={memory_mib}M,share=on")
        self.add("-machine", "q35,memory-backend=ram,sata=off,smbus=off,i8042=off,smm=off")
        self.add("-global", "ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off")
        if iommu:
            self.add("-device", "intel-iommu,caching-mode=on")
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
                    "x-no-posted-writes": combining,
                }
                vfs = adapter.family.vfs.get(adapter.model, 0)
                self.add("-device", json.dumps({**function, "multifunction": bool(vfs)}))
                for number in range(1, vfs + 1):
                    socket = {"type": "unix", "path": socket_path(f"{adapter.name}.{number}")}
                    vf = {**function, "addr": f"0.{number}", "socket": socket}
                    self.add("-device", json.dumps(vf))
            else:
                self.nic(adapter.name, adapter.slot, f"bus={port}")

    def add(self, option: str, value: str) -> None:
        self._words += [option, value]

    def file(self, path: Path) -> str:
        """Show QEMU a host path, under a name that needs no quoting in an option."""
        name = f"/tmp/file{len(self._binds)}"
        self._binds[name] = path
        return name

    def nic(self, name: str, slot: int, place: str) -> None:
        mac = f"02:00:00:00:{self._node.index + 1:02x}:{slot:02x}"
        self.add("-netdev", f"stream,id=net{slot},addr.type=unix,addr.path={socket_path(name)}")
        self.add("-device", f"virtio-net-pci,netdev=net{slot},mac={mac},romfile=,{place}")

    def command(self, tools: Root) -> Command:
        return tools.command(self._words, binds=self._binds)


def linux(
    plan: Plan,
    node: Node,
    images: Images,
    *,
    sockets: Path,
    console: int,
    ports: Mapping[str, int],
) -> Command:
    """`console` and `ports` are the descriptors of the serial port and the named virtio ports."""
    machine = Machine(
        node, sockets, plan.memory_mib, plan.iommu, plan.count_instructions, plan.write_combining
    )
    machine.nic(node.name, MANAGEMENT_SLOT, f"addr={MANAGEMENT_SLOT:x}")
    arguments = [*KERNEL_ARGUMENTS, *(IOMMU_ARGUMENTS if plan.iommu else ())]
    machine.add("-kernel", machine.file(images.kernel))
    machine.add("-initrd", machine.file(images.initramfs))
    machine.add("-append", " ".join([*arguments, *plan.kernel_arguments]))
    for disk in images.disks[node.index]:
        machine.add("-drive", f"file={machine.file(disk)},if=virtio,format=raw,readonly=on")
    machine.add("-chardev", f"socket,id=console,fd={console}")
    machine.add("-serial", "chardev:console")
    machine.add("-device", f"virtio-serial-pci,max_ports={len(ports) + 1}")
    for name, descriptor in ports.items():
        machine.add("-chardev", f"socket,id={name},fd={descriptor}")
        machine.add("-device", f"virtserialport,chardev={name},name={name}")
    return machine.command(images.tools)


def ipxe(node: Node, images: Images, *, sockets: Path, script: Path, console: int) -> Command:
    assert images.ipxe
    machine = Machine(node, sockets, memory_mib=IPXE_MEMORY_MIB, iommu=False)
    # With no graphics the BIOS, which iPXE prints through, writes to the serial port.
    machine.add("-machine", "graphics=off")
    machine.add("-kernel", machine.file(images.ipxe))
    machine.add("-initrd", machine.file(script))
    machine.add("-chardev", f"socket,id=console,fd={console}")
    machine.add("-serial", "chardev:console")
    return machine.command(images.tools)
