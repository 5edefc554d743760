# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Software that the lab compiles. It is built natively in a root, never in a guest."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import process, roots
from .cache import Cache, Entry
from .distros import DEBUG, TOOLS
from .families import FAMILIES, SMI_FOLDERS, Unshipped
from .sandbox import Root
from .sources import Sources

VFIO_USER = "/opt/vfio-user"
SIMULATOR = "/opt/weft/bin/weft-sim"
FENCE_PLUGIN = "/opt/weft/lib/fences.so"
SELFTESTS = "/opt/weft/selftests"
GUEST_SCRIPTS = "/opt/weft/lab"
AGENT = "/usr/local/bin/weft-agent"
RDMA_CORE = "/usr/src/rdma-core"
COUNTED = "/opt/weft/counted"

FETCH_QEMU = """
    sed -n 's/^deb \\(.*-backports\\)/deb-src \\1/p' /etc/apt/sources.list >source.list
    mkdir -p lists/partial
    apt="apt-get -o Dir::Etc::SourceList=$PWD/source.list -o Dir::State::Lists=$PWD/lists"
    $apt update
    $apt source --download-only qemu"""

# Debian does not package libvfio-user, but ships it in QEMU's source package.
BUILD_VFIO_USER = f"""{FETCH_QEMU}
    tar -xf qemu_*.orig.tar.xz --strip-components=2 --wildcards '*/subprojects/libvfio-user'
    meson setup build libvfio-user --buildtype=release --default-library=both \\
        --prefix={VFIO_USER} --libdir=lib
    meson install -C build
    echo {VFIO_USER}/lib >/etc/ld.so.conf.d/vfio-user.conf
    ldconfig
"""

# Nor does it package the header that a plugin needs.
BUILD_FENCE_PLUGIN = f"""{FETCH_QEMU}
    tar -xf qemu_*.orig.tar.xz --transform 's,.*/,,' --wildcards '*/qemu-plugin.h'
    gcc -O2 -Wall -Werror -shared -fPIC -I. $(pkgconf --cflags glib-2.0) tools/lab/fences.c
    install -D a.out {FENCE_PLUGIN}
"""

# The ConnectX model takes its layouts from the kernel's headers. Their functions, and the
# structures that only the driver sees, would need the rest of the kernel, so they are left out.
FETCH_MLX5_HEADERS = r"""
    apt="apt-get -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD/lists"
    mkdir -p lists/partial /usr/local/include/linux/mlx5
    $apt update
    $apt download "$($apt --simulate install linux-headers-amd64 |
        sed -n 's/^Inst \(linux-headers-[^ ]*-common\) .*/\1/p')"
    dpkg-deb --fsys-tarfile ./*.deb |
        tar -x --transform 's,.*/,,' --wildcards '*/include/linux/mlx5/*.h'
    out=/usr/local/include/linux/mlx5
    cp mlx5_ifc.h mlx5_ifc_fpga.h $out
    for header in device.h qp.h cq.h doorbell.h; do
        sed -E '/^#include/d; /^(static inline|struct mlx5_(core|ib)_[a-z]+ \{)/,/^\}/d' \
            $header >$out/$header
    done
    sed -n '/^enum.*{/,/^}/p' driver.h >$out/driver.h
"""

BUILD_SIMULATOR = f"""
    make -j"$(nproc)" -C tools/lab/sim O=/tmp/out VFIO_USER={VFIO_USER}
    install -D /tmp/out/weft-sim {SIMULATOR}
"""

BUILD_AGENT = f"""
    gcc -O2 -Wall -Werror -D_GNU_SOURCE -static -s -pthread tools/lab/agent/*.c -o {AGENT}
"""

# An emulated processor takes long to unpack these. The key lets the guests log in to each other.
PREPARE_ROOT = """
    cd "/lib/modules/$KVER/kernel"
    find . -name '*.ko.xz' \\( -path '*/infiniband/*' -o -path '*/ethernet/*' \\) -exec xz -d {} +
    ssh-keygen -q -t ed25519 -N '' -C weft-lab -f /etc/ssh/weft_lab_key
    install -d /run/sshd
"""

ASSEMBLE = f"""
    for part in /tmp/parts/*; do
        cp -a "$part/." /
    done
    mkdir -p {GUEST_SCRIPTS}
    cd tools/lab/guest
    mv bin/* /usr/local/bin
    mv ssh_config /etc/ssh/ssh_config.d/weft-lab.conf
    rmdir bin
    mv ./* {GUEST_SCRIPTS}
    find "/lib/modules/$KVER/" -name 'weft_*.ko.xz' -exec xz -d {{}} +
    depmod "$KVER"
    [ -z "$(find /tmp/parts -name ld.so.cache)" ] || ldconfig
"""

# ccache keeps no failures, and half of the probes are meant to fail.
BUILD_DRIVERS = """
    export WEFT_PROBES="$CCACHE_DIR/probes"
    make install KVER="$KVER" || { cat /var/lib/dkms/weft/*/build/make.log; exit 1; }
"""

# DKMS would throw away the notes that gcov needs beside its counts. The pattern makes a variable
# that is used or copied out unset stand out, where the kernel's own choice of zero would hide it.
BUILD_DEBUG_DRIVERS = f"""
    export WEFT_PROBES="$CCACHE_DIR/probes"
    GCOV_PROFILE=y KCFLAGS=-ftrivial-auto-var-init=pattern \\
        make -j"$(nproc)" KVER="$KVER" O={COUNTED}
    install -D -m 644 -t "/lib/modules/$KVER/updates" {COUNTED}/drivers/*/*.ko
    depmod "$KVER"
    find {COUNTED} ! -type d ! -name '*.gcno' -delete
"""

FETCH_RDMA_CORE = "tools/lib/verbs/fetch-rdma-core"

BUILD_LIBRARIES = f"""
    make -j"$(nproc)" install-user RDMA_CORE={RDMA_CORE}
"""

# The module comes from the newest source of the kernel's series, which has its fixes. The headers
# come from the kernel's own version, because they lay out the structures of a module that it ships.
BUILD_UNSHIPPED = """
    source=linux-source-$(echo "$KVER" | cut -d. -f1,2)
    apt="apt-get -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD/lists"
    mkdir -p lists/partial new own
    $apt update
    unpack() (
        cd "$1"
        $apt download "$2"
        dpkg-deb --fsys-tarfile ./*.deb | tar -xO "./usr/src/$source.tar.xz" | xz -d |
            tar -x --occurrence "$source/$3"
    )
    unpack new "$source" {directory} &
    unpack own "$source=$(dpkg-query --show -f '${{Version}}' "linux-image-$KVER")" {headers}
    wait $!
    headers=$PWD/own/$source/{headers}
    cd "new/$source/{directory}"
    make -j"$(nproc)" -C "$KDIR" M="$PWD" obj-m={module}.o KCFLAGS="-I$headers" modules
    file=/lib/modules/$KVER/extra/{module}.ko
    install -D -m 644 {module}.ko "$file"
    strip --strip-debug "$file"
"""

BUILD_SELFTESTS = f"""
    export WEFT_PROBES="$CCACHE_DIR/probes"
    make -j"$(nproc)" -C tools/testing/selftests O=/tmp/out KDIR="$KDIR" \\
        install INSTALL_PATH={SELFTESTS}
"""


async def ccache(cache: Cache, root: Root) -> Path:
    """Return the directory in which a root's compilers keep their results."""

    async def build(draft: Path, _log: Path) -> None:
        (draft / "objects").mkdir()

    # Roots on one base have the same compiler and headers.
    name = root.layers[0].path.name.removeprefix("root-").rpartition("-")[0]
    title = f"starting a compiler cache for {name}"
    return (await cache.get(f"ccache-{name}", root.layers[0], title, build)).path / "objects"


async def layer(
    cache: Cache,
    root: Root,
    kind: str,
    title: str,
    script: str,
    sources: Sources,
    *,
    network: bool = False,
    parts: Sequence[Entry] = (),
) -> Entry:
    """Run a script on a copy of the sources, and keep what it installs in the root.

    It finds the files of other layers, the `parts`, in the folders of /tmp/parts.
    """
    binds = {f"/tmp/parts/{number:02}": part.path / "tree" for number, part in enumerate(parts)}

    async def build(draft: Path, log: Path) -> None:
        with tempfile.TemporaryDirectory(dir=draft) as copy:
            sources.write(Path(copy))
            command = root.command(
                ["sh", "-ec", script],
                binds={"/tmp/weft": Path(copy), **binds},
                directory="/tmp/weft",
                layer=draft,
                network=network,
                ccache=await ccache(cache, root),
            )
            await process.run(command, log)

    inputs = (root, script, sources.digest, *parts)
    return await cache.get(f"{kind}-{root.name}", inputs, title, build)


async def tools(cache: Cache) -> Root:
    """Return the root that has QEMU and all that weft-sim is built with."""
    root = await roots.bootstrap(cache, TOOLS)
    title = "building libvfio-user"
    return root.with_layers(
        await layer(cache, root, "vfio-user", title, BUILD_VFIO_USER, Sources(), network=True)
    )


async def mlx5_headers(cache: Cache) -> Entry:
    """Return a layer that any root needs in which weft-sim or its tests are compiled."""
    root, title = await roots.bootstrap(cache, TOOLS), "fetching the layouts of ConnectX"
    return await layer(cache, root, "mlx5", title, FETCH_MLX5_HEADERS, Sources(), network=True)


async def simulator(cache: Cache, root: Root) -> Entry:
    root = root.with_layers(await mlx5_headers(cache))
    sources = Sources("tools/lab/sim", "tools/include", "include/weft/hw")
    return await layer(cache, root, "sim", "building weft-sim", BUILD_SIMULATOR, sources)


async def agent(cache: Cache, tools: Root) -> Entry:
    title, sources = "building the guests' agent", Sources("tools/lab/agent")
    return await layer(cache, tools, "agent", title, BUILD_AGENT, sources)


async def prepared(cache: Cache, root: Root) -> Entry:
    return await layer(cache, root, "prepared", f"preparing {root.name}", PREPARE_ROOT, Sources())


async def assemble(cache: Cache, root: Root, parts: Sequence[Entry]) -> Entry:
    """Join small layers into one, with the lab's scripts and one index of all their modules."""
    title, sources = "assembling a guest", Sources("tools/lab/guest")
    return await layer(cache, root, "guest", title, ASSEMBLE, sources, parts=parts)


async def fence_plugin(cache: Cache, tools: Root) -> Entry:
    root = await roots.add_packages(cache, tools, ["libglib2.0-dev"])
    title, sources = "building QEMU's plugin for fences", Sources("tools/lab/fences.c")
    return await layer(cache, root, "fences", title, BUILD_FENCE_PLUGIN, sources, network=True)


async def modules(cache: Cache, root: Root) -> Entry:
    """Return the modules of a root's kernel as a layer that another root can have."""
    script = 'find "/boot/vmlinuz-$KVER" "/lib/modules/$KVER/" -exec touch --no-dereference {} +'
    return await layer(cache, root, "modules", "copying the kernel's modules", script, Sources())


def _others(folders: set[str], *patterns: str) -> list[str]:
    """Return the paths of the families that a build leaves out. {} stands for a name."""
    known = {folder for family in FAMILIES.values() for folder in family.folders}
    patterns += ("include/weft/hw/{}_*",)
    return [pattern.format(name) for name in known - folders for pattern in patterns]


async def drivers(cache: Cache, root: Root, folders: set[str]) -> list[Entry]:
    """Return a layer for each family, so that a new combination builds only what is new."""
    units = [{name} for name in sorted(folders - SMI_FOLDERS)]
    units += [SMI_FOLDERS] if folders & SMI_FOLDERS else []
    layers = []
    for unit in units:
        sources = Sources(
            *("Makefile", "Kbuild", "dkms.conf", "drivers", "include"),
            *("scripts/admin", "scripts/list-drivers", "scripts/probe-kernel"),
            without=_others(unit, "drivers/{}"),
        )
        module = f"weft_{min(unit)}"
        title, script = f"installing {module} in {root.name} with DKMS", BUILD_DRIVERS
        if root.name == DEBUG.name:
            title, script = f"building {module} for the debug kernel", BUILD_DEBUG_DRIVERS
        layers.append(await layer(cache, root, module, title, script, sources))
    return layers


async def with_rdma_core(cache: Cache, root: Root) -> Root:
    """Return the root with the source that providers are built against."""
    script, title = f"{FETCH_RDMA_CORE} {RDMA_CORE}", f"fetching rdma-core for {root.name}"
    sources = Sources(FETCH_RDMA_CORE)
    return root.with_layers(
        await layer(cache, root, "rdma-core-source", title, script, sources, network=True)
    )


async def libraries(cache: Cache, root: Root, folders: set[str]) -> Entry:
    root = await with_rdma_core(cache, root)
    sources = Sources(
        *("Makefile", "dkms.conf", "tools/lib", "tools/include", "include"),
        without=_others(folders, "tools/lib/{}"),
    )
    title = f"installing Weft's libraries in {root.name}"
    return await layer(cache, root, "libraries", title, BUILD_LIBRARIES, sources)


async def unshipped(cache: Cache, root: Root, module: Unshipped) -> Entry:
    script = BUILD_UNSHIPPED.format_map(vars(module))
    title = f"building {module.module} from Debian's kernel source"
    return await layer(cache, root, module.module, title, script, Sources(), network=True)


async def selftests(cache: Cache, root: Root, folders: set[str]) -> Entry:
    sources = Sources(
        *("tools/testing/selftests", "tools/lib", "tools/include", "include"),
        *("Kbuild", "drivers/core", "drivers/smi", "scripts/probe-kernel"),
        without=_others(folders, "tools/testing/selftests/{}", "tools/lib/{}"),
    )
    title = f"building the selftests for {root.name}"
    return await layer(cache, root, "selftests", title, BUILD_SELFTESTS, sources)
