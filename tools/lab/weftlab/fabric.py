# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The shapes of an InfiniBand fabric, as cables between numbered switches."""

import re
from collections import Counter

Cable = tuple[int, int]

MAX_SWITCHES = 256
# A switch has at most 254 ports, and the adapters need some.
MAX_CABLES_PER_SWITCH = 128
SHAPES = "ring:N, torus:WxH, or cables such as 0-1,1-2,2-0"


def _check_size(switches: int) -> None:
    if not 1 <= switches <= MAX_SWITCHES:
        raise ValueError(f"a fabric has 1 to {MAX_SWITCHES} switches, not {switches}")


def _torus(width: int, height: int) -> list[Cable]:
    """Join each switch to the next in its row, and then to the next in its column."""
    _check_size(width * height)
    cables = []
    for switch in range(width * height):
        row, column = divmod(switch, width)
        for neighbour in (row * width + (column + 1) % width, (row + 1) % height * width + column):
            if neighbour != switch:
                cables.append((switch, neighbour))
    return cables


def _listed(pairs: list[str]) -> list[Cable]:
    cables = [(int(one), int(other)) for one, other in (pair.split("-") for pair in pairs)]
    ends = Counter(end for cable in cables for end in cable)
    _check_size(max(ends) + 1)
    for switch in range(max(ends) + 1):
        if not 1 <= ends[switch] <= MAX_CABLES_PER_SWITCH:
            raise ValueError(
                f"switch {switch} has {ends[switch]} cables, "
                f"but each needs 1 to {MAX_CABLES_PER_SWITCH}"
            )
    return cables


def cables(text: str) -> tuple[Cable, ...]:
    """Read a shape, or raise ValueError."""
    shape = re.sub(r"\s*([-:,x])\s*", r"\1", text.strip().lower())
    if match := re.fullmatch(r"ring:(\d+)", shape):
        return tuple(_torus(int(match[1]), 1))
    if match := re.fullmatch(r"torus:(\d+)x(\d+)", shape):
        return tuple(_torus(int(match[1]), int(match[2])))
    if re.fullmatch(r"\d+-\d+(,\d+-\d+)*", shape):
        return tuple(_listed(shape.split(",")))
    raise ValueError(f"'{text}' is not {SHAPES}")
