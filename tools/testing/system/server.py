# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""server LOGS DISTRO ADAPTERS STEP...: boot a server once for each step of guest/server.sh.

Unlike a guest of the lab it boots as a real one does, through UEFI with Secure Boot, shim, GRUB,
Debian's initramfs, systemd and udev, and its disk lasts from one boot to the next. It has no
network. The step "enrol" answers shim's key manager instead, and a step whose name ends in "dracut"
has that initramfs.
"""

import asyncio
import sys
import tempfile
from asyncio.subprocess import PIPE, STDOUT
from pathlib import Path

from weftlab import CHECKOUT, builds, host, options, process, qemu, roots, simulator, streams
from weftlab.cache import Cache
from weftlab.ui import say
from weftlab.verdict import Verdict

PACKAGES = """
    systemd-sysv dbus e2fsprogs openssl mokutil shim-signed grub-efi-amd64-signed
    initramfs-tools-core dracut-core cpio
""".split()
BOOT_SECONDS = 900
DOWN = "\x1b[B"

# What shim's key manager shows, and the keys that answer it. server.sh chose the password.
ENROLMENT = (
    ("Press any key to perform MOK management", [" "]),
    ("Enroll MOK", [DOWN, "\r"]),
    ("View key 0", [DOWN, "\r"]),
    ("Enroll the key(s)?", [DOWN, "\r"]),
    ("Password:", [*"weft", "\r"]),
    ("Reboot", ["\r"]),
)

GRUB = """
    search --file --set /etc/debian_version
    linux /boot/vmlinuz-{kernel} root=/dev/vda rw console=ttyS0 panic=-1 mitigations=off \\
        no_timer_check tsc=reliable systemd.show_status=error weft_step={step}
    initrd /boot/{initramfs}.img
    boot
"""


async def answer(child, log, dialogue):
    """Keep the console's output, and type each answer once its question has appeared."""
    seen, pending = b"", list(dialogue)
    while chunk := await child.stdout.read(4096):
        log.write(chunk)
        seen += chunk
        if pending and pending[0][0].encode() in seen:
            seen = b""
            for key in pending.pop(0)[1]:
                await asyncio.sleep(1)
                child.stdin.write(key.encode())
    assert not pending, f"the console never showed {pending[0][0]!r}"


async def boot(plan, tools, work, logs, step):
    """Return what went wrong, apart from the cases that the step reports."""
    (work / "esp/EFI/debian/grub.cfg").write_text(
        GRUB.format(
            kernel=(work / "kernel").read_text().strip(),
            step=step,
            initramfs="dracut" if step.endswith("dracut") else "initramfs-tools",
        )
    )
    console, report = logs / f"{step}.console.log", logs / f"{step}.ktap"
    report.write_text("")
    with tempfile.TemporaryDirectory() as sockets, console.open("wb", buffering=0) as log:
        node = plan.nodes[0]
        binds = {simulator.SOCKETS: Path(sockets)}
        machine = qemu.Machine(node.name, qemu.board(plan, node), binds)
        machine.adapters(node)
        # The firmware guards its keys in SMM, and reboots through the keyboard's controller.
        machine.add("-machine", "smm=on,i8042=on")
        machine.add("-global", "driver=cfi.pflash01,property=secure,value=on")
        for drive in (
            "if=pflash,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.secboot.fd",
            f"if=pflash,file={machine.file(work / 'variables')}",
            f"if=virtio,cache=unsafe,file={machine.file(work / 'disk')}",
            f"if=virtio,readonly=on,file=fat:{machine.file(work / 'esp')}",
        ):
            machine.add("-drive", f"format=raw,{drive}")
        machine.add("-serial", "stdio")
        machine.add("-serial", f"file:{machine.file(report)}")
        async with (
            asyncio.timeout(BOOT_SECONDS),
            simulator.start(plan, tools, Path(sockets), logs / f"{step}.sim.log") as sim,
            process.spawn(machine.command(tools), stdin=PIPE, stdout=PIPE, stderr=STDOUT) as child,
        ):
            await answer(child, log, ENROLMENT if step == "enrol" else ())
            verdict = Verdict(problems=["QEMU failed"] if await child.wait() else [])
            await sim.stop(verdict)
    # The firmware writes to this port too.
    _, start, rest = report.read_text(errors="replace").partition("KTAP version")
    for line in (start + rest).splitlines():
        print(f"[{step}] {line}", flush=True)
    verdict.judge_kernel(step, map(streams.plain, console.read_bytes().splitlines()))
    for line in verdict.excuses():
        say(line)
    return verdict.problems


async def main(logs, distro, adapters, *steps):
    # A card is with the kernel's driver for part of the time, where there is one.
    in_tree = [] if distro.endswith("backports") else ["--in-tree"]
    plan = options.parse(["shell", "--distro", distro, "--node", adapters, *in_tree])
    logs = Path(logs)
    with Cache() as cache, tempfile.TemporaryDirectory(dir=logs) as folder:
        work = Path(folder)
        tools = await builds.tools(cache)
        sim = await builds.simulator(cache, tools)
        tools = (await roots.add_packages(cache, tools, ["ovmf"])).with_layers(sim)
        root = await roots.add_packages(cache, await roots.bootstrap(cache, plan.distro), PACKAGES)
        binds = {"/tmp/weft": CHECKOUT, "/tmp/work": work}
        install = root.command(
            ["tools/testing/lab/guest/server-install.sh", *adapters.split(",")],
            binds=binds,
            directory="/tmp/weft",
            ccache=await builds.ccache(cache, root),
        )
        await process.run(install, logs / "install.log")
        # Only a server that is to enrol a key has Microsoft's, and thus Secure Boot.
        variables = f"/usr/share/OVMF/OVMF_VARS_4M{'.ms' if 'enrol' in steps else ''}.fd"
        copy = tools.command(["cp", variables, "/tmp/work/variables"], binds=binds)
        await process.run(copy, logs / "install.log")
        for step in steps:
            if problems := await boot(plan, tools, work, logs, step):
                return "\n".join([f"{step}:", *problems])
    return None


host.install(*host.PACKAGES)
host.become_root()
sys.exit(asyncio.run(main(*sys.argv[1:])))
