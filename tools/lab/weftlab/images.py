# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Turning cached roots into the files that QEMU boots."""

import asyncio
import struct
from dataclasses import dataclass
from pathlib import Path

from . import builds, kernel, process, qemu, roots, settings, snapshot, stock
from .cache import Cache, Entry
from .distros import DEBUG, IPXE
from .plan import Node, Plan
from .sandbox import Root

# The modules are unpacked here, because an emulated CPU takes long over it.
BUILD_INITRAMFS = """
    mkdir -p /tmp/root/modules
    cd /tmp/root
    cp /tmp/init init
    modprobe --set-version "$KVER" --show-depends --all \\
        virtio_pci virtio_blk virtio_console virtio_net fuse erofs overlay "$@" >../needed
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' ../needed | nl -nrz | while read -r n path; do
        xz -dcf "$path" >"modules/$n.ko"
    done
    find . | busybox cpio -o -H newc >/out/initramfs
"""


@dataclass(frozen=True)
class Images:
    # The root that has QEMU and weft-sim.
    tools: Root
    # For each guest
    boots: list[qemu.Boot]
    # For each guest, one for each layer of its root, base first.
    disks: list[list[Path]]
    ipxe: Path | None


async def _disk(cache: Cache, tools: Root, layer: Entry) -> Path:
    async def build(draft: Path, log: Path) -> None:
        mkfs = ["mkfs.erofs", "--quiet", "-x-1", "/out/disk", "/in"]
        binds = {"/in": layer.path / "tree", "/out": draft}
        await process.run(tools.command(mkfs, binds=binds), log)

    kind = layer.path.name.rpartition("-")[0]
    entry = await cache.get(f"disk-{kind}", layer, f"making a disk of {kind}", build)
    return entry.path / "disk"


async def _initramfs(cache: Cache, root: Root, agent: Entry, modules: tuple[str, ...]) -> Path:
    init = agent.path / f"tree{builds.AGENT}"

    async def build(draft: Path, log: Path) -> None:
        binds = {"/tmp/init": init, "/out": draft}
        words = ["sh", "-ec", BUILD_INITRAMFS, "sh", *modules]
        await process.run(root.command(words, binds=binds), log)

    inputs = (root, BUILD_INITRAMFS, agent, modules)
    entry = await cache.get(f"initramfs-{root.name}", inputs, "making the initramfs", build)
    return entry.path / "initramfs"


async def _kernel(cache: Cache, tools: Root, root: Root) -> Path:
    """Return the kernel as an ELF file, which saves each guest the time of unpacking it."""
    packed = root.kernel
    assert packed
    # The ELF entry point is optional, and runs instrumented code before KASAN is set up.
    if root.name == DEBUG.name or root.headers:
        return packed

    async def build(draft: Path, log: Path) -> None:
        image = packed.read_bytes()
        # The x86 boot protocol: setup_sects, then payload_offset and payload_length. The last
        # four bytes of the payload are the size unpacked.
        offset, length = struct.unpack_from("<II", image, 0x248)
        payload = image[(image[0x1F1] + 1) * 512 + offset :][: length - 4]
        (draft / "vmlinux.zst").write_bytes(payload)
        # zstd also reads xz, which Debian 12 uses.
        unpack = ["zstd", "--decompress", "--rm", "/out/vmlinux.zst"]
        await process.run(tools.command(unpack, binds={"/out": draft}), log)

    entry = await cache.get(f"kernel-{root.name}", root.layers[0], "unpacking the kernel", build)
    return entry.path / "vmlinux"


def _resumes(plan: Plan, board: qemu.Board) -> bool:
    """A snapshot must not hide a change to the kernel or its modules, or a card from its boot."""
    changed = plan.kernel_arguments or any(isinstance(each, Path) for each in plan.packages)
    special = board.kvm or board.iommu or board.counted or board.fences
    return not (changed or special or plan.kernel.tree or plan.kernel is DEBUG)


async def _boot(cache: Cache, plan: Plan, node: Node, agent: Entry) -> qemu.Boot:
    tools, root = await builds.tools(cache), await kernel.root(cache, plan.kernel)
    image, board = await _kernel(cache, tools, root), qemu.board(plan, node)
    if _resumes(plan, board):
        initramfs = await _initramfs(cache, root, agent, settings.consumers(node))
        boot = qemu.Boot(board, image, initramfs, qemu.KERNEL_ARGUMENTS)
        return await snapshot.take(cache, tools, root.name, boot)
    iommu = qemu.IOMMU_ARGUMENTS if plan.iommu else ()
    arguments = (*qemu.KERNEL_ARGUMENTS, *iommu, *plan.kernel_arguments)
    return qemu.Boot(board, image, await _initramfs(cache, root, agent, ()), arguments)


async def _simulator(cache: Cache, plan: Plan, base: Root) -> Root:
    root = base.with_layers(await builds.simulator(cache, base))
    if plan.write_combining:
        root = root.with_layers(await builds.fence_plugin(cache, base))
    return root


async def _parts(cache: Cache, plan: Plan, node: Node) -> list[Entry]:
    """These are built on the bare root, so that another --package does not rebuild them."""
    base = await kernel.root(cache, plan.distro)
    booted = await kernel.root(cache, plan.kernel)
    parts = await builds.drivers(cache, booted, plan.driver_folders)
    if node.library_folders:
        parts.append(await builds.libraries(cache, base, node.library_folders))
    for module in () if plan.kernel.tree else node.unshipped:
        parts.append(await builds.unshipped(cache, booted, module))
    if plan.selftests:
        parts.append(await builds.selftests(cache, base, plan.folders))
    return parts


async def _guest(cache: Cache, plan: Plan, node: Node, parts: list[Entry]) -> Root:
    base = await kernel.root(cache, plan.distro)
    booted = await kernel.root(cache, plan.kernel)
    layers = [await stock.provider(cache, base)] if node.stock_provider else []
    if plan.kernel is not plan.distro:
        layers.append(await builds.modules(cache, booted))
    layers.append(await builds.prepared(cache, booted))
    needed = (name for each in plan.nodes for a in each.adapters for name in a.family.packages)
    root = (await roots.add_packages(cache, base, [*plan.packages, *needed])).with_layers(*layers)
    # It comes last, so that its index of libraries has those of the packages too.
    return root.with_layers(await builds.assemble(cache, root, parts))


async def prepare(cache: Cache, plan: Plan) -> Images:
    """Build whatever the plan needs and the cache lacks."""
    # Guests that differ only in their numbers have the same disks.
    kinds = [(node.library_folders, node.unshipped, node.stock_provider) for node in plan.nodes]
    unlike = {kinds.index(kind) for kind in kinds}

    async def native() -> tuple[Root, Entry]:
        base = await builds.tools(cache)
        return await _simulator(cache, plan, base), await builds.agent(cache, base)

    async with asyncio.TaskGroup() as group:
        natives = group.create_task(native())
        parts = {index: await _parts(cache, plan, plan.nodes[index]) for index in unlike}
    tools, agent = natives.result()
    disks = {}
    for index in unlike:
        root = await _guest(cache, plan, plan.nodes[index], [agent, *parts[index]])
        disks[index] = [await _disk(cache, tools, layer) for layer in root.layers]
    return Images(
        tools,
        [await _boot(cache, plan, node, agent) for node in plan.nodes],
        [disks[kinds.index(kind)] for kind in kinds],
        (await roots.bootstrap(cache, IPXE)).base / "boot/ipxe.lkrn" if plan.ipxe else None,
    )
