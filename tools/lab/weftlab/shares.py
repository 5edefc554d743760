# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Which of the host's folders the guests see, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# A share hides what the guest has at its path, so it cannot be one of these.
SYSTEM_FOLDERS = "/ /opt /run /tmp /usr /usr/include /usr/local /usr/share /usr/src /var /var/lib"
# Nor can it lie in one of these.
SYSTEM_TREES = """
    /boot /dev /etc /opt/weft /output /proc /run/weft /sys /usr/bin /usr/lib /usr/lib64
    /usr/libexec /usr/local/bin /usr/sbin
"""
# Where the guests have their working directory if it cannot keep its path
ELSEWHERE = Path("/work")

REPOSITORIES = (".git", ".hg", ".jj")
BUILD_FILES = ("CMakeLists.txt", "meson.build", "configure", "Cargo.toml", "pyproject.toml")


@dataclass(frozen=True)
class Share:
    host: Path
    guest: Path


def hides_system(path: Path) -> bool:
    return str(path) in SYSTEM_FOLDERS.split() or any(
        map(path.is_relative_to, SYSTEM_TREES.split())
    )


def project(folder: Path) -> Path:
    """Return the top of the project that a folder is in, or else the folder itself."""
    places = [place for place in (folder, *folder.parents) if not hides_system(place)]
    # A home directory whose settings are kept in a repository is not a project.
    places = [place for place in places if place == folder or place != Path.home()]

    def marked(names: Iterable[str]) -> list[Path]:
        return [place for place in places if any((place / name).exists() for name in names)]

    return [*marked(REPOSITORIES), *reversed(marked(BUILD_FILES)), folder][0]


def choose(directory: Path, others: Iterable[Path]) -> tuple[Share, ...]:
    """Return the shares for a working directory and other folders. None lies in another."""
    folders = {folder for folder in (directory, *others) if not hides_system(folder)}
    outermost = sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
    shares = [Share(folder, folder) for folder in outermost]
    if hides_system(directory):
        place = ELSEWHERE
        while any(folder.is_relative_to(place) for folder in outermost):
            place = place.with_name(f"{place.name}_")
        shares.append(Share(directory, place))
    return tuple(shares)


def in_guest(shares: Iterable[Share], path: Path) -> Path | None:
    for share in shares:
        if path.is_relative_to(share.host):
            return share.guest / path.relative_to(share.host)
    return None
