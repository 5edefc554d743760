# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A user's script, as editors really save it."""

import codecs
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ELF = b"\x7fELF"
MAX_BYTES = 256 << 20


@dataclass(frozen=True)
class Script:
    path: Path
    # With its flags. A program has none.
    interpreter: tuple[str, ...]
    # What the guests get in place of the file, so that an edit cannot reach a running shell
    content: bytes


def _plain(data: bytes) -> bytes:
    """Take away what would become part of the interpreter's name, or of every command."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    ending = re.search(rb"\r\n|\r|\n", data)
    return data.replace(ending[0], b"\n") if ending else data


def read(path: Path) -> Script:
    """Raise ValueError with the reason if it cannot run as its author meant."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"is larger than {MAX_BYTES >> 20} MiB; start it from a script")
    data = path.read_bytes()
    if data.startswith(ELF):
        return Script(path, (), data)
    try:
        data = _plain(data)
    except UnicodeDecodeError:
        raise ValueError("begins as UTF-16 but is not; save it as UTF-8") from None
    first = data.partition(b"\n")[0]
    if b"\0" in first:
        raise ValueError("is neither text nor a Linux program; save it as UTF-8")
    if not first.startswith(b"#!"):
        if re.match(rb"(\s*#.*\n)*\s*#! ?/", data):
            raise ValueError("has something before its '#!', which must begin the first line")
        return Script(path, ("/bin/sh",), data)
    try:
        # Linux would pass all the flags as one argument, which few interpreters take.
        words = shlex.split(os.fsdecode(first[2:]).replace("\N{NO-BREAK SPACE}", " "))
    except ValueError:
        raise ValueError("has an unclosed quotation in its first line") from None
    if not words:
        raise ValueError("names no interpreter after its '#!'")
    return Script(path, tuple(words), data)
