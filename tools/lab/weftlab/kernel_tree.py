# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A kernel that the user has built, which `--kernel DIR` boots."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

IMAGE = "arch/x86/boot/bzImage"
BUILT_FILES = (".config", IMAGE, "modules.order", "modules.builtin", "Module.symvers")

# What a guest needs to boot and to run a program, as a module or built in
OPTIONS = """
    X86_64 SMP ACPI PCI_MSI MODULES MODULE_UNLOAD BLK_DEV_INITRD BINFMT_ELF BINFMT_SCRIPT
    SERIAL_8250_CONSOLE VIRTIO_PCI VIRTIO_BLK VIRTIO_CONSOLE VIRTIO_NET
    DEVTMPFS PROC_FS SYSFS TMPFS DEBUG_FS TRACING EROFS_FS OVERLAY_FS FUSE_FS COREDUMP
    UNIX INET IPV6 INFINIBAND_USER_ACCESS INFINIBAND_ADDR_TRANS
""".split()
INFINIBAND_OPTIONS = ("INFINIBAND_USER_MAD", "INFINIBAND_IPOIB")
IOMMU_OPTIONS = ("INTEL_IOMMU",)

# `make modules_install` could reconfigure the tree for our compiler, or want its signing key.
INSTALL = f"""
    cd "$1"
    version=$(cat include/config/kernel.release)
    modules=/lib/modules/$version
    rm -rf "$modules"
    mkdir -p "$modules/kernel"
    sed 's,^kernel/,,; s,\\.o$,.ko,' modules.order | while read -r module; do
        mkdir -p "$modules/kernel/${{module%/*}}"
        strip --strip-debug "$module" -o "$modules/kernel/$module"
    done
    cp modules.order modules.builtin* "$modules"
    ln -s "$1" "$modules/build"
    install -m 644 {IMAGE} "/boot/vmlinuz-$version"
    depmod "$version"
"""


@dataclass(frozen=True)
class KernelTree:
    path: Path
    options: frozenset[str]

    @property
    def folders(self) -> set[Path]:
        """A tree that was built with O= has its source elsewhere."""
        return {path.resolve() for path in (self.path, self.path / "source") if path.is_dir()}

    def _modules(self, listing: str) -> list[Path]:
        lines = (self.path / listing).read_text().split()
        return [self.path / Path(line.removeprefix("kernel/")).with_suffix(".ko") for line in lines]

    @property
    def stamp(self) -> list[tuple[int, int]]:
        """Changes whenever it is built again."""
        files = [*(self.path / name for name in BUILT_FILES), *self._modules("modules.order")]
        return [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, files)]

    def check(self, options: Iterable[str], drivers: Iterable[str]) -> None:
        """Raise ValueError unless it has these options, and these drivers of its own."""
        if missing := [f"CONFIG_{name}" for name in options if name not in self.options]:
            raise ValueError(f"the kernel in {self.path} was built without {', '.join(missing)}")
        if "MODULE_SIG_FORCE" in self.options:
            raise ValueError(f"the kernel in {self.path} has CONFIG_MODULE_SIG_FORCE; turn it off")
        modules = {path.stem.replace("-", "_") for path in self._modules("modules.order")}
        if missing := sorted(set(drivers) - modules):
            raise ValueError(f"the kernel in {self.path} has no module {', '.join(missing)}")


def read(path: Path) -> KernelTree:
    """Raise ValueError unless the folder holds a built kernel."""
    for name in BUILT_FILES:
        if not (path / name).is_file():
            raise ValueError(f"{path} has no {name}; run 'make bzImage modules' there")
    config = (path / ".config").read_text(errors="replace")
    return KernelTree(path, frozenset(re.findall(r"(?m)^CONFIG_(\w+)=[ym]", config)))
