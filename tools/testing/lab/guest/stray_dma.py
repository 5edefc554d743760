#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Takes the guest's Arbel with VFIO, and has it write a mailbox where it may and may not.

Prints each attempt's name, the command's status, and whether the memory changed.
"""

import ctypes
import fcntl
import mmap
import os
import struct
import subprocess
from pathlib import Path

SET_IOMMU, SET_CONTAINER, GET_DEVICE, MAP_DMA, UNMAP_DMA = (
    0x3B64 + number for number in (2, 4, 6, 13, 14)
)
TYPE1, READ, WRITE = 1, 1, 2
COMMAND_REGISTER = (7 << 40) + 4
MEMORY, BUS_MASTER = 2, 4
HCR, GO, QUERY_FW = 0x80680, 1 << 23, 4
IOVA = 0x100000

function = Path("/sys/class/infiniband", os.environ["WEFT_DEVICE"], "device").resolve()
subprocess.run(["modprobe", "vfio_iommu_type1", "allow_unsafe_interrupts=1"], check=True)
subprocess.run(["modprobe", "vfio-pci"], check=True)
(function / "driver/unbind").write_text(function.name)
(function / "driver_override").write_text("vfio-pci")
Path("/sys/bus/pci/drivers_probe").write_text(function.name)

container = os.open("/dev/vfio/vfio", os.O_RDWR)
group = os.open(f"/dev/vfio/{(function / 'iommu_group').resolve().name}", os.O_RDWR)
fcntl.ioctl(group, SET_CONTAINER, struct.pack("i", container))
fcntl.ioctl(container, SET_IOMMU, TYPE1)
device = fcntl.ioctl(group, GET_DEVICE, bytearray(function.name.encode() + b"\0"))
page = mmap.mmap(-1, mmap.PAGESIZE)


def map_page(rights: int) -> None:
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    fcntl.ioctl(container, MAP_DMA, struct.pack("IIQQQ", 32, rights, address, IOVA, len(page)))


def unmap_page() -> None:
    fcntl.ioctl(container, UNMAP_DMA, struct.pack("IIQQ", 24, 0, IOVA, len(page)))


def attempt(name: str, command: int = MEMORY | BUS_MASTER) -> None:
    page[:] = bytes(len(page))
    os.pwrite(device, struct.pack("<H", command), COMMAND_REGISTER)
    for index, word in enumerate((0, 0, 0, 0, IOVA, 0, GO | QUERY_FW)):
        os.pwrite(device, struct.pack(">I", word), HCR + 4 * index)
    status = os.pread(device, 4, HCR + 24)[0]
    print(name, status, "written" if any(page[:]) else "untouched")


map_page(READ | WRITE)
attempt("no-master", MEMORY)
attempt("mapped")
unmap_page()
attempt("unmapped")
map_page(READ)
attempt("read-only")
