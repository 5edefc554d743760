# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Running a host process inside a cached Debian root."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from . import PACKAGE
from .cache import Entry
from .process import Command

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
NETWORK_FILES = ("/etc/resolv.conf", "/etc/hosts", CERTIFICATES)
INHERITED = ("TERM", "http_proxy", "https_proxy", "no_proxy")
CCACHE = {
    "PATH": f"/usr/lib/ccache:{PATH}",
    # ccache does not stand in for "cc".
    "CC": "gcc",
    "CCACHE_DIR": "/tmp/ccache",
    "CCACHE_MAXSIZE": "1G",
    # Without this a miss runs the preprocessor twice, which a first build would pay for.
    "CCACHE_DEPEND": "1",
    # The lab and DKMS copy the sources just before they build, so all files look too new to trust.
    "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime",
}


@dataclass(frozen=True)
class Root:
    """A stack of cache entries, base first, whose `tree` directories form one file system."""

    name: str
    layers: tuple[Entry, ...]
    # The host's folders that hold its kernel's headers. A layer stands for them in cache keys.
    headers: tuple[Path, ...] = field(default=(), repr=False)

    @property
    def base(self) -> Path:
        return self.layers[0].path / "tree"

    @property
    def kernel(self) -> Path | None:
        """The image in the uppermost layer that has one."""
        images = (entry.path.glob("tree/boot/vmlinuz-*") for entry in reversed(self.layers))
        return next(chain.from_iterable(images), None)

    def with_layers(self, *layers: Entry) -> "Root":
        return replace(self, layers=self.layers + layers)

    def command(
        self,
        command: Command,
        *,
        binds: Mapping[str, Path] | None = None,
        copies: Iterable[Path] = (),
        directory: str = "/",
        layer: Path | None = None,
        network: bool = False,
        ccache: Path | None = None,
    ) -> Command:
        """Wrap a command so that it runs in this root.

        `binds` maps paths inside to host paths, and the folders in `copies` keep their paths. What
        the command changes outside `binds` is thrown away, unless `layer` names a cache draft to
        receive it. Compilers keep their results in `ccache`.
        """
        environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
        environment |= {"PATH": PATH, "HOME": "/root", "LANG": "C.UTF-8"}
        if self.kernel:
            version = self.kernel.name.removeprefix("vmlinuz-")
            environment |= {"KVER": version, "KDIR": f"/lib/modules/{version}/build"}
        binds = dict(binds or {})
        if network:
            binds |= {name: Path(name) for name in NETWORK_FILES}
            environment["SSL_CERT_FILE"] = CERTIFICATES
        if ccache:
            binds[CCACHE["CCACHE_DIR"]] = ccache
            environment |= CCACHE
        mounts = [(inside, "bind", outside) for inside, outside in binds.items()]
        folders = {*copies, *self.headers}
        mounts += [(str(each), "copy", each) for each in folders if str(each) not in binds]
        return [
            *("unshare", "--mount", *(() if network else ("--net",))),
            *("sh", PACKAGE / "enter-root", self.layers[0].path.parent),
            ":".join(f"{entry.path.name}/tree" for entry in reversed(self.layers)),
            layer.name if layer else "",
            *(word for inside, how, outside in sorted(mounts) for word in (how, outside, inside)),
            *("--", "env", "--ignore-environment", f"--chdir={directory}"),
            *(f"{name}={value}" for name, value in environment.items()),
            *command,
        ]
