# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the lab needs from the machine it runs on."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from . import LabError
from .ui import say

PACKAGES = ("mmdebstrap", "debian-archive-keyring", "ca-certificates", "uidmap")

# What a QEMU takes beside its guest's memory, most of it for translated code
QEMU_MIB = 200
CLONE_NEWNS, MS_REC, MS_SLAVE = 1 << 17, 1 << 14, 1 << 19


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def install(*packages: str) -> None:
    """Install those of the Debian packages that the host lacks."""
    if not shutil.which("apt-get"):
        raise LabError("the lab builds its guests with apt, so it needs a Debian host")
    states = _output("dpkg-query", "--show", "-f", "${Package} ${db:Status-Status}\n", *packages)
    missing = [name for name in packages if f"{name} installed" not in states.splitlines()]
    if not missing:
        return
    say(f"installing {', '.join(missing)} on this machine")
    apt = ["sudo", "apt-get", "-qq"] if os.geteuid() else ["apt-get", "-qq"]
    try:
        # One unreachable third-party source fails the update, and need not stop the install.
        subprocess.run([*apt, "update"], stdout=sys.stderr, check=False)
        subprocess.run(
            [*apt, "install", "--no-install-recommends", *missing], stdout=sys.stderr, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        raise LabError(f"as root, run: apt-get install {' '.join(missing)}") from None


def become_root() -> None:
    """Start over as the root of a user namespace, so that all that follows has one code path."""
    if os.geteuid() == 0:
        return
    unshare = ["unshare", "--map-root-user", "--map-auto"]
    trial = subprocess.run([*unshare, "true"], capture_output=True, text=True, check=False)
    if trial.returncode:
        raise LabError(
            f"{trial.stderr.strip()}\n"
            "An ordinary user needs user namespaces and a range in /etc/subuid and /etc/subgid."
        )
    os.execvp(unshare[0], [*unshare, sys.executable, *sys.orig_argv[1:]])


def private_folder(path: Path) -> Path:
    """Mount a folder in memory that only we and our children see, so that it goes when we do."""
    path.mkdir(exist_ok=True)
    libc = ctypes.CDLL(None, use_errno=True)
    if (
        libc.unshare(CLONE_NEWNS)
        or libc.mount(None, b"/", None, MS_REC | MS_SLAVE, None)
        or libc.mount(b"weft-lab", bytes(path), b"tmpfs", 0, b"mode=700")
    ):
        raise LabError(f"cannot create a mount namespace: {os.strerror(ctypes.get_errno())}")
    return path


def free_memory_mib() -> int:
    """Return what the host, and each control group that we are in, can still give."""
    kib = re.findall(r"(?:MemAvailable|SwapFree): *(\d+)", Path("/proc/meminfo").read_text())
    room = [sum(map(int, kib)) << 10]
    for name in re.findall(r"(?m)^0::/(.*)", Path("/proc/self/cgroup").read_text()):
        for group in (Path(name), *Path(name).parents):
            limit = Path("/sys/fs/cgroup", group, "memory.max")
            if limit.exists() and limit.read_text().strip().isdecimal():
                room.append(int(limit.read_text()))
    return min(room) >> 20


def check_room(guests: int, memory_mib: int) -> None:
    each, free = memory_mib + QEMU_MIB, free_memory_mib()
    if guests * each > free:
        raise LabError(
            f"the guests need up to {guests * each} MiB with their emulators, and this machine has "
            f"{free} MiB free, enough for {free // each}; use fewer guests or a smaller --memory"
        )


def mirror() -> str:
    """Return the Debian mirror that the host's apt uses."""
    if chosen := os.environ.get("WEFT_MIRROR"):
        return chosen
    uris = _output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not uris:
        raise LabError("apt knows no Debian mirror: run 'apt-get update', or set WEFT_MIRROR")
    # Debian's cloud images name a file that lists mirrors, which a root would not have.
    scheme, _, path = uris[0].partition(":")
    if scheme == "mirror+file":
        return str(re.findall(r"(?m)^[^#\s]+", Path(path).read_text())[0])
    return uris[0]


def apt_proxies() -> list[str]:
    """Return the host's proxy settings, as lines of apt.conf."""
    return re.findall(r"(?im)^Acquire::https?::Proxy(?:::\S+)? .*$", _output("apt-config", "dump"))


def has_kvm() -> bool:
    # Some virtual machines offer a /dev/kvm that opens but cannot run a guest.
    hardware = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    return bool(hardware) and os.access("/dev/kvm", os.R_OK | os.W_OK)


def tsc_khz() -> int:
    """Return the rate of the time stamp counter, which an emulated processor takes over."""
    return round(
        float(re.findall(r"bogomips\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]) * 500
    )
