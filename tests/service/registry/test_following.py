"""What it costs a worker to keep up with a remote store, and that it does."""

import asyncio

import pytest

from models.spec import Limits
from models.storage.equation import from_equation
from service.registry import changes, following
from service.registry.catalog import Catalog
from service.registry.disk import DiskStore
from service.registry.model_files import save_model
from service.registry.registry import Registry
from tests.service.helpers import equation

NAMES = [f"m{number}" for number in range(30)]


class Remote(DiskStore):
    """A folder that is treated as a bucket is, and counts its reads."""

    local, reads = False, 0

    def read(self, key):
        self.reads += 1
        return super().read(key)


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a scenario with a worker that has loaded every name, its store, and another replica's way to add."""
    monkeypatch.setattr(following, "POLL_SECONDS", 0.005)
    writer, store = Registry(Remote(str(tmp_path))), Remote(str(tmp_path))

    def add(name):
        writer.add(name, save_model(writer.store, name, from_equation(equation(), Limits())), None)

    async def run(scenario):
        catalog = Catalog(Registry(store), 10**9)
        follower = asyncio.create_task(catalog.follow())
        for name in NAMES:
            add(name)
            await catalog.get(name)
        async with asyncio.timeout(60):
            await scenario(catalog, store, add)
        follower.cancel()

    return lambda scenario: asyncio.run(run(scenario))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.002)


def test_a_poll_costs_the_same_for_any_number_of_names(follow, monkeypatch):
    polls, read = [], changes.read
    monkeypatch.setattr(changes, "read", lambda *arguments: polls.append(1) or read(*arguments))

    async def scenario(catalog, store, add):
        await until(lambda: len(polls) > len(NAMES) + 30)
        polls.clear()
        store.reads = 0
        await until(lambda: len(polls) >= 50)
        assert store.reads < 1.5 * len(polls)

        monkeypatch.setattr(following, "_POLLS_BETWEEN_CHECKS", 10**9)
        add("m7")
        await until(lambda: catalog.ready("m7").version.number == 2)

    follow(scenario)


def test_a_change_that_was_never_announced_is_found(follow, monkeypatch):
    async def scenario(catalog, store, add):
        await asyncio.sleep(0.2)
        monkeypatch.setattr(changes, "announce", lambda store, key: None)
        add("m7")
        await until(lambda: catalog.ready("m7").version.number == 2)

    follow(scenario)


def test_an_idle_worker_asks_nothing_and_then_serves_nothing_stale(follow, monkeypatch):
    async def scenario(catalog, store, add):
        monkeypatch.setattr(following, "IDLE_SECONDS", 0.02)
        await asyncio.sleep(0.5)
        store.reads = 0
        add("m7")
        await asyncio.sleep(0.1)
        assert store.reads == 0
        assert (await catalog.get("m7")).version.number == 2

    follow(scenario)
