# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Weft's drivers send the same commands as the in-tree ones, but for the listed differences."""

from fnmatch import fnmatchcase

import pytest

from commands import COMPARISONS, OURS, PHASES, THEIRS, comparison_of, found, needing, record


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize(
    "model", [needing(model) for one in COMPARISONS.values() for model in one.models]
)
def test_every_difference_has_a_reason(model, phase):
    comparison = comparison_of(model)
    for device in THEIRS, OURS:
        sent = {command["command"] for command in record(model)[phase][device]}
        assert set(comparison.landmarks[phase].split()) <= sent
    unexplained = [
        f"{name}: in-tree {pair[0]}, Weft {pair[1]}"
        for name, pair in sorted(found(model, phase).items())
        if not comparison.allows(phase, name, pair)
    ]
    if unexplained:
        pytest.fail("\n".join(unexplained), pytrace=False)


@pytest.mark.parametrize("model", [needing(one.models[0]) for one in COMPARISONS.values()])
def test_every_reason_still_applies(model):
    def occurs(pattern, phases):
        return any(fnmatchcase(name, pattern) for phase in phases for name in found(model, phase))

    assert [
        pattern
        for difference in comparison_of(model).differences
        for pattern in difference.weft
        if not difference.by_chance
        and not occurs(pattern, [difference.phase] if difference.phase else PHASES)
    ] == []
