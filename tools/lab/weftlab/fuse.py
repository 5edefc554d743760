# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Serving a tree to a guest's kernel, in the protocol of <linux/fuse.h>."""

import errno
import itertools
import os
import socket
import stat
import struct
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .tree import Node

REQUEST = struct.Struct("<IIQQ16x")
REPLY = struct.Struct("<IiQ")
ATTRIBUTES = struct.Struct("<QQQqqqIIIIIIIIII")
SETATTR = struct.Struct("<I12xQ8xqq8xII4xI4xII")
TRANSFER = struct.Struct("<QQI20x")
DIRENT = struct.Struct("<QQII")

ROOT = 1
VERSION = (7, 31)
MAX_WRITE = 128 * 1024
ASYNC_READ, ATOMIC_O_TRUNC, BIG_WRITES, AUTO_INVAL_DATA = 1 << 0, 1 << 3, 1 << 5, 1 << 12
KEEP_CACHE = 1 << 1
SET_MODE, SET_UID, SET_GID, SET_SIZE, SET_ATIME, SET_MTIME = (1 << bit for bit in range(6))
FORGET, INTERRUPT, BATCH_FORGET = 2, 36, 42
UNKNOWN_INODE = 0xFFFFFFFF
# The guest's kernel asks again each time about anything that the host can change.
PRIVATE_SECONDS = 24 * 3600
# A guest's root must not leave a set-user-ID program among the host's files.
PERMISSIONS = 0o1777
NANOSECONDS = 10**9


def _names(data: bytes, count: int) -> list[str]:
    return [os.fsdecode(word) for word in data.split(b"\0")[:count]]


def _name(data: bytes, index: int = 0) -> str:
    name = _names(data, index + 1)[index]
    if name in ("", ".", "..") or "/" in name:
        raise OSError(errno.EINVAL, name)
    return name


def _attributes(node: Node) -> bytes:
    status = node.stat()
    times = [divmod(t, NANOSECONDS) for t in (status.st_atime_ns, status.st_mtime_ns)]
    seconds, fractions = zip(*times, divmod(status.st_ctime_ns, NANOSECONDS), strict=True)
    return ATTRIBUTES.pack(
        *(node.number, status.st_size, status.st_blocks, *seconds, *fractions),
        *(status.st_mode, node.links, *node.owner, 0, MAX_WRITE, 0),
    )


class Server:
    def __init__(self, root: Node, copies: Path) -> None:
        self._copies = copies
        self._nodes = {ROOT: root}
        self._lookups: Counter[int] = Counter()
        self._listings: dict[int, list[str]] = {}
        self._handles = itertools.count()
        self._operations: dict[int, Callable[[Node, bytes], bytes | None]] = {
            1: lambda node, data: self._entry(node.lookup(_name(data))),
            3: self._getattr,
            4: self._setattr,
            5: lambda node, _: os.fsencode(os.readlink(node.path)),  # noqa: PTH115
            6: self._symlink,
            8: self._mknod,
            9: self._mkdir,
            10: lambda node, data: node.remove(_name(data)),
            11: lambda node, data: node.remove(_name(data)),
            12: self._rename,
            13: self._link,
            14: self._open,
            15: self._read,
            16: self._write,
            17: self._statfs,
            18: lambda node, _: node.close(),
            26: self._init,
            27: self._opendir,
            28: self._readdir,
            29: self._releasedir,
            34: self._access,
            35: self._create,
        }

    def serve(self, port: socket.socket) -> None:
        """Block until the guest has gone."""
        with port, port.makefile("rb") as requests, suppress(ConnectionError):
            while len(header := requests.read(REQUEST.size)) == REQUEST.size:
                length, opcode, unique, number = REQUEST.unpack(header)
                data = requests.read(length - REQUEST.size)
                if len(data) < length - REQUEST.size:
                    break
                if opcode in (FORGET, BATCH_FORGET):
                    pairs = data[8:] if opcode == BATCH_FORGET else struct.pack("<Q", number) + data
                    self._forget(pairs)
                elif opcode != INTERRUPT:
                    error, reply = self._answer(opcode, number, data)
                    port.sendall(REPLY.pack(REPLY.size + len(reply), -error, unique) + reply)

    def _answer(self, opcode: int, number: int, data: bytes) -> tuple[int, bytes]:
        if opcode not in self._operations:
            return errno.ENOSYS, b""
        try:
            return 0, self._operations[opcode](self._nodes[number or ROOT], data) or b""
        except OSError as error:
            return error.errno or errno.EIO, b""
        except OverflowError:
            return errno.EOVERFLOW, b""

    def _forget(self, pairs: bytes) -> None:
        for number, count in struct.iter_unpack("<QQ", pairs):
            self._lookups[number] -= count
            if not self._lookups[number]:
                del self._lookups[number], self._nodes[number]

    def _entry(self, node: Node) -> bytes:
        valid = PRIVATE_SECONDS if node.private else 0
        entry = struct.pack("<QQQQ8x", node.number, 0, valid, valid) + _attributes(node)
        self._nodes[node.number] = node
        self._lookups[node.number] += 1
        return entry

    def _init(self, _node: Node, data: bytes) -> bytes:
        (readahead,) = struct.unpack_from("<8xI", data)
        flags = ASYNC_READ | ATOMIC_O_TRUNC | BIG_WRITES | AUTO_INVAL_DATA
        return struct.pack("<IIII4xII36x", *VERSION, readahead, flags, MAX_WRITE, 1)

    def _getattr(self, node: Node, _data: bytes) -> bytes:
        return struct.pack("<Q8x", PRIVATE_SECONDS if node.private else 0) + _attributes(node)

    def _setattr(self, node: Node, data: bytes) -> bytes:
        valid, size, atime, mtime, atime_ns, mtime_ns, mode, uid, gid = SETATTR.unpack_from(data)
        path = node.writable(keep_data=bool(size or not valid & SET_SIZE))
        is_link = node.kind == stat.S_IFLNK
        if valid & SET_MODE and not is_link:
            path.chmod(mode & PERMISSIONS)
        if valid & SET_SIZE:
            os.truncate(path, size)
        if valid & (SET_ATIME | SET_MTIME):
            old = node.stat()
            times = (
                atime * NANOSECONDS + atime_ns if valid & SET_ATIME else old.st_atime_ns,
                mtime * NANOSECONDS + mtime_ns if valid & SET_MTIME else old.st_mtime_ns,
            )
            os.utime(path, ns=times, follow_symlinks=not is_link)
        node.owner = [
            uid if valid & SET_UID else node.owner[0],
            gid if valid & SET_GID else node.owner[1],
        ]
        return self._getattr(node, b"")

    def _make(self, folder: Node, name: str, mode: int) -> Node:
        path = folder.new_path(name)
        if stat.S_ISDIR(mode):
            path.mkdir()
        elif stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
            raise OSError(errno.EPERM, name)
        else:
            os.mknod(path, stat.S_IFMT(mode))
        path.chmod(mode & PERMISSIONS)
        return folder.adopt(name, path)

    def _mknod(self, folder: Node, data: bytes) -> bytes:
        return self._entry(self._make(folder, _name(data[16:]), *struct.unpack_from("<I", data)))

    def _mkdir(self, folder: Node, data: bytes) -> bytes:
        (mode,) = struct.unpack_from("<I", data)
        return self._entry(self._make(folder, _name(data[8:]), stat.S_IFDIR | mode))

    def _create(self, folder: Node, data: bytes) -> bytes:
        node = self._make(folder, _name(data[16:]), *struct.unpack_from("<4xI", data))
        return self._entry(node) + self._open(node, data)

    def _symlink(self, folder: Node, data: bytes) -> bytes:
        path = folder.new_path(_name(data))
        path.symlink_to(_names(data, 2)[1])
        return self._entry(folder.adopt(_name(data), path))

    def _rename(self, folder: Node, data: bytes) -> None:
        (number,) = struct.unpack_from("<Q", data)
        folder.rename(_name(data[8:]), self._nodes[number], _name(data[8:], 1))

    def _link(self, folder: Node, data: bytes) -> bytes:
        (number,) = struct.unpack_from("<Q", data)
        return self._entry(folder.link(_name(data[8:]), self._nodes[number]))

    def _open(self, node: Node, data: bytes) -> bytes:
        (flags,) = struct.unpack_from("<I", data)
        if flags & os.O_TRUNC:
            os.truncate(node.writable(keep_data=False), 0)
        elif flags & os.O_ACCMODE != os.O_RDONLY:
            node.writable()
        return struct.pack("<8xI4x", KEEP_CACHE if node.open() else 0)

    def _read(self, node: Node, data: bytes) -> bytes:
        _, offset, size = TRANSFER.unpack_from(data)
        return os.pread(node.fd, size, offset)

    def _write(self, node: Node, data: bytes) -> bytes:
        _, offset, _ = TRANSFER.unpack_from(data)
        return struct.pack("<I4x", os.pwrite(node.fd, data[TRANSFER.size :], offset))

    def _access(self, node: Node, data: bytes) -> None:
        (wanted,) = struct.unpack_from("<I", data)
        if wanted & os.X_OK and node.kind != stat.S_IFDIR and not node.stat().st_mode & 0o111:
            raise OSError(errno.EACCES, "")

    def _statfs(self, _node: Node, _data: bytes) -> bytes:
        room = os.statvfs(self._copies)
        counts = (room.f_blocks, room.f_bfree, room.f_bavail, room.f_files, room.f_ffree)
        return struct.pack("<5Q3I28x", *counts, room.f_bsize, room.f_namemax, room.f_frsize)

    def _opendir(self, _node: Node, _data: bytes) -> bytes:
        handle = next(self._handles)
        self._listings[handle] = []
        return struct.pack("<Q8x", handle)

    def _readdir(self, node: Node, data: bytes) -> bytes:
        handle, offset, size = TRANSFER.unpack_from(data)
        if not offset:
            self._listings[handle] = [".", "..", *node.names()]
        reply = bytearray()
        for index in range(offset, len(self._listings[handle])):
            name = os.fsencode(self._listings[handle][index])
            entry = DIRENT.pack(UNKNOWN_INODE, index + 1, len(name), 0) + name
            entry += bytes(-len(entry) % 8)
            if len(reply) + len(entry) > size:
                break
            reply += entry
        return bytes(reply)

    def _releasedir(self, _node: Node, data: bytes) -> None:
        del self._listings[struct.unpack_from("<Q", data)[0]]
