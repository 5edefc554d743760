# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A guest's view of the host's folders: the host's files as they are now, under its own changes.

Nothing is read before the guest asks for it, so the size of a folder costs nothing. An overlay in
the guest's kernel could not do this, because it keeps whatever it has once looked up.
"""

import errno
import itertools
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

_numbers = itertools.count(2)


def _fail(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def _identity(status: os.stat_result) -> tuple[int, ...]:
    """A file that was replaced is another file, since a running program may have the old one."""
    kind = stat.S_IFMT(status.st_mode)
    return (kind,) if kind == stat.S_IFDIR else (kind, status.st_dev, status.st_ino)


class Node:
    """A file or a directory. Its errors are OSErrors, as the guest is to see them."""

    def __init__(self, source: Path, copies: Path | None) -> None:
        """The guest's changes go to files in `copies`, or with None to the host's own."""
        self.number = next(_numbers)
        self.owner = [0, 0]
        self.links = 1
        # The descriptor that all of the guest's opens share, or -1
        self.fd = -1
        self._opens = 0
        self._opened_as: tuple[int, ...] = ()
        self._source = source
        self._copies = copies
        self._identity = _identity(source.lstat())
        self._copy: Path | None = None
        # It stays under its name whatever the host has there.
        self._pinned = False
        # Those that the guest has met. None hides the host's file of that name.
        self._children: dict[str, Node | None] = {}

    @property
    def kind(self) -> int:
        return self._identity[0]

    @property
    def path(self) -> Path:
        return self._copy or self._source

    @property
    def private(self) -> bool:
        """Only the guest can change it."""
        return bool(self._copy) and self.kind != stat.S_IFDIR

    def stat(self) -> os.stat_result:
        status = os.fstat(self.fd) if self._opens else self.path.lstat()
        if not self._opens and not self._copy and _identity(status) != self._identity:
            raise _fail(errno.ESTALE)
        return status

    def _open_fd(self) -> int:
        access = os.O_RDWR if self._copy or not self._copies else os.O_RDONLY
        return os.open(self.path, access | os.O_NOFOLLOW | os.O_NONBLOCK)

    def open(self) -> bool:
        """Return whether it is unchanged since it was last opened."""
        status = self.stat()
        if not self._opens:
            self.fd = self._open_fd()
        self._opens += 1
        before, self._opened_as = self._opened_as, (status.st_ctime_ns, status.st_size)
        return before == self._opened_as

    def close(self) -> None:
        self._opens -= 1
        if not self._opens:
            os.close(self.fd)
            self.fd = -1

    def writable(self, *, keep_data: bool = True) -> Path:
        """Return where it may be changed."""
        if self._copies and not self._copy:
            copy = self._copies / str(self.number)
            source = Path(f"/proc/self/fd/{self.fd}") if self._opens else self._source
            try:
                if self.kind == stat.S_IFDIR:
                    copy.mkdir()
                elif self.kind == stat.S_IFLNK or (self.kind == stat.S_IFREG and keep_data):
                    shutil.copyfile(source, copy, follow_symlinks=bool(self._opens))
                else:
                    os.mknod(copy, self.kind)
                shutil.copystat(source, copy, follow_symlinks=bool(self._opens))
            except OSError:
                copy.unlink(missing_ok=True)
                raise
            self._copy, self._pinned = copy, True
            if self._opens:
                os.close(self.fd)
                self.fd = self._open_fd()
        return Path(f"/proc/self/fd/{self.fd}") if self._opens else self.path

    def lookup(self, name: str) -> "Node":
        node = self._children.get(name)
        if not node and name in self._children:
            raise _fail(errno.ENOENT)
        source = self._source / name
        if not node or (not node._pinned and node._identity != _identity(source.lstat())):
            node = self._children[name] = Node(source, self._copies)
        return node

    def names(self) -> list[str]:
        names = set()
        with suppress(FileNotFoundError, NotADirectoryError):
            names = {path.name for path in self._source.iterdir()}
        names |= {name for name, node in self._children.items() if node and node._pinned}
        return sorted(name for name in names if self._children.get(name, True))

    def attach(self, name: str, node: "Node") -> None:
        node._pinned = True
        self._children[name] = node

    def new_path(self, name: str) -> Path:
        """Return where to make a file that adopt() will then put under this name."""
        return self._copies / str(next(_numbers)) if self._copies else self._source / name

    def adopt(self, name: str, path: Path) -> "Node":
        node = self._children[name] = Node(path, self._copies)
        if self._copies:
            node._copy, node._pinned = path, True
        return node

    def _drop(self) -> None:
        """One of its names has gone."""
        self.links -= 1
        if not self.links and (self._copy or not self._copies):
            (Path.rmdir if self.kind == stat.S_IFDIR else Path.unlink)(self.path)

    def remove(self, name: str) -> None:
        node = self.lookup(name)
        if node.kind == stat.S_IFDIR and node.names():
            raise _fail(errno.ENOTEMPTY)
        node._drop()
        self._forget(name)

    def _forget(self, name: str) -> None:
        if os.path.lexists(self._source / name):
            self._children[name] = None
        else:
            del self._children[name]

    def _moved(self, source: Path) -> None:
        self._source = source
        for name, node in self._children.items():
            if node:
                node._moved(source / name)

    def rename(self, name: str, folder: "Node", new_name: str) -> None:
        node = self.lookup(name)
        if self._copies:
            with suppress(FileNotFoundError):
                folder.remove(new_name)
            # The guest may be moving it away from a name that the host will use again.
            if node.kind != stat.S_IFDIR:
                node.writable()
            folder.attach(new_name, node)
        else:
            node._moved(node._source.rename(folder._source / new_name))
            folder._children[new_name] = node
        self._forget(name)

    def link(self, name: str, node: "Node") -> "Node":
        if not self._copies:
            os.link(node.path, self._source / name, follow_symlinks=False)
            return self.lookup(name)
        node.writable()
        node.links += 1
        self.attach(name, node)
        return node
