# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The lab's cache, which concurrent runs from several checkouts share."""

import asyncio
import os
from types import SimpleNamespace

import pytest

from weftlab import LabError, builds, cache, sources


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WEFT_CACHE", str(tmp_path / "cache"))


async def fill(draft, _log):
    await asyncio.sleep(0)
    (draft / "result").touch()


def fetch(store, inputs, build=fill):
    return asyncio.run(store.get("thing", inputs, "building", build)).path


def test_rivals_build_once():
    builds = []

    async def build(draft, log):
        builds.append(draft)
        await fill(draft, log)

    async def race():
        return await asyncio.gather(*(cache.Cache().get("thing", 1, "", build) for _ in range(3)))

    assert len(set(asyncio.run(race()))) == 1
    assert len(builds) == 1


def test_failed_build_leaves_no_entry():
    async def build(draft, _log):
        (draft / "half").touch()
        raise LabError("broken")

    with pytest.raises(LabError):
        fetch(cache.Cache(), 1, build)
    assert [path.name for path in fetch(cache.Cache(), 1).iterdir()] == ["result"]


def test_pruning_spares_the_recent_and_the_held(monkeypatch):
    holder = cache.Cache()
    held = fetch(holder, "held")
    paths = []
    for number in range(cache.KEEP_OF_A_KIND + 2):
        with cache.Cache() as store:
            paths.append(fetch(store, number))
    assert all(path.exists() for path in paths)
    monkeypatch.setattr(cache, "KEEP_ALL_SECONDS", 0)
    store.prune()
    assert [path.exists() for path in paths] == [False] * 2 + [True] * cache.KEEP_OF_A_KIND
    assert held.exists()


def test_pruning_removes_the_stale():
    with cache.Cache() as store:
        path = fetch(store, 1)
    os.utime(store.path / "locks" / f"{path.name}.use", (0, 0))
    store.prune()
    assert not path.exists()


def test_key_follows_content_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "CHECKOUT", tmp_path)
    file = tmp_path / "drivers/a.c"
    file.parent.mkdir()
    file.write_text("one")
    before = sources.Sources("drivers").digest
    os.utime(file, (0, 0))
    (tmp_path / "drivers/.a.c.swp").touch()
    assert sources.Sources("drivers").digest == before
    file.write_text("two")
    assert sources.Sources("drivers").digest != before


def test_a_new_combination_builds_only_the_new_modules(monkeypatch):
    async def inputs(_cache, _root, kind, _title, script, sources):
        return kind, script, sources.digest

    def layers(*folders):
        return asyncio.run(builds.drivers(None, SimpleNamespace(name="root"), set(folders)))

    monkeypatch.setattr(builds, "layer", inputs)
    assert layers("arbel", "ionic", "hfi") == layers("arbel") + layers("hfi") + layers("ionic")
    assert len({digest for _, _, digest in layers("arbel", "ionic", "hfi")}) == 3
