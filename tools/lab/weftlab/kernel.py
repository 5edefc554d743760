# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A guest's root with its kernel, which is Debian's, the user's, or built here for debugging."""

from pathlib import Path

from . import CHECKOUT, PACKAGE, builds, kernel_tree, process, roots
from .cache import Cache
from .distros import DEBUG, DEBUG_BASE, Distro
from .sandbox import Root
from .sources import Sources

CONFIG = str((PACKAGE / "debug.config").relative_to(CHECKOUT))
PACKAGES = ("linux-source", "bc", "bison", "flex", "libelf-dev", "zstd")
CLANG_PACKAGES = ("clang", "lld", "llvm")

# The known issue uverbs-keeps-a-task. The file says whether Debian's source still needed the fix.
FIX = r"""
    source=drivers/infiniband/core/uverbs_std_types_device.c
    if ! grep -q rdma_restrack_put $source; then
        sed -i '/kfree(attrs->context);/i rdma_restrack_put(&attrs->context->res);' $source
        grep rdma_restrack_put $source >/boot/weft-fixes
    fi
"""

BUILD = f"""
    config=$PWD/{CONFIG}
    tar -xf /usr/src/linux-source-*.tar.xz --strip-components=1
    {FIX}
    make KCONFIG_ALLCONFIG="$config" allnoconfig
    if grep ^CONFIG "$config" | grep -vxFf .config; then
        echo "these options did not take"
        exit 1
    fi
    make -j"$(nproc)" bzImage modules
    version=$(make -s kernelrelease)
    make modules_install
    install -m 644 arch/x86/boot/bzImage "/boot/vmlinuz-$version"
    rm "/lib/modules/$version/build"
    make run-command \\
        KBUILD_RUN_COMMAND="scripts/package/install-extmod-build /lib/modules/$version/build"
    cp .config "/lib/modules/$version/build"
"""


async def _with_tree(cache: Cache, base: Root, tree: kernel_tree.KernelTree) -> Root:
    if "CC_IS_CLANG" in tree.options:
        base = await roots.add_packages(cache, base, CLANG_PACKAGES)
    base = Root(f"{base.name}-own", base.layers, tuple(tree.folders))

    async def build(draft: Path, log: Path) -> None:
        words = ("sh", "-ec", kernel_tree.INSTALL, "sh", tree.path)
        await process.run(base.command(words, layer=draft), log)

    inputs = (base, kernel_tree.INSTALL, tree.path, tree.stamp)
    title = f"installing the kernel from {tree.path}"
    return base.with_layers(await cache.get(f"tree-{base.name}", inputs, title, build))


async def root(cache: Cache, distro: Distro) -> Root:
    if distro.tree:
        return await _with_tree(cache, await roots.bootstrap(cache, distro), distro.tree)
    if distro is not DEBUG:
        return await roots.bootstrap(cache, distro)
    base = await roots.bootstrap(cache, DEBUG_BASE)
    builder = await roots.add_packages(cache, base, PACKAGES)
    title = "building the debug kernel"
    kernel = await builds.layer(cache, builder, "debug-kernel", title, BUILD, Sources(CONFIG))
    return Root(distro.name, (*base.layers, kernel))
