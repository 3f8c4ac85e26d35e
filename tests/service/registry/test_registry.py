"""Versions, the live pointer and the sweep, the same on every store."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from service.errors import ConflictError, DamagedError, NotFoundError
from service.registry.history import Saved
from service.registry.refs import parse_ref
from service.registry.registry import Registry
from service.registry.store import open_store

NAME = parse_ref("m")


@pytest.fixture
def registry(store):
    return Registry(store)


def save(registry, classes=("no", "yes")):
    file = f"models/m/files/{uuid.uuid4().hex}.joblib"
    registry.store.create(file, b"model")
    return Saved(file, "", 5, "logistic", list(classes), classes[1], 8, None)


def add(registry, promote=None, name="m", key=None):
    return registry.add(name, save(registry), promote, key)[1].number


def state(registry):
    """The versions and the live one, as a newcomer reads them from the store."""
    history = Registry(registry.store).history("m")
    return sorted(history.versions), history.live


def files(registry):
    return set(registry.store.files("models/m/files"))


def test_versions_count_from_one_whatever_the_case(registry):
    assert [add(registry, False), add(registry, name="M"), add(registry, False)] == [1, 2, 3]
    assert state(registry) == ([1, 2, 3], 2)
    assert [history.key for history in registry.histories()] == ["m"]


def test_a_rollback_holds_until_a_promotion(registry):
    add(registry), add(registry)
    registry.promote(NAME, 1)
    add(registry)
    assert state(registry) == ([1, 2, 3], 1)
    registry.promote(NAME, 3)
    add(registry)
    assert state(registry)[1] == 4
    with pytest.raises(NotFoundError):
        registry.promote(NAME, 9)


def test_a_number_is_never_given_twice(registry):
    add(registry), add(registry), add(registry, False)
    for ref in ("m", "m@2"):
        with pytest.raises(ConflictError):
            registry.delete(parse_ref(ref), everything=False)
    registry.delete(parse_ref("m@3"), everything=False)
    assert add(registry) == 4
    assert len(files(registry)) == 3
    registry.delete(NAME, everything=True)
    assert (files(registry), registry.histories()) == (set(), [])
    with pytest.raises(NotFoundError):
        registry.existing(NAME)
    assert add(Registry(registry.store)) == 5


def test_a_refused_or_repeated_version_leaves_no_file(registry):
    assert add(registry, key="k") == add(registry, key="k") == 1
    with pytest.raises(ConflictError):
        registry.add("m", save(registry, ("cat", "dog")), None)
    assert len(files(registry)) == 1


def test_racing_writers_each_get_a_number(registry, place):
    def write(_):
        own = Registry(open_store(place))
        return [add(own) for _ in range(3)]

    with ThreadPoolExecutor(4) as threads:
        numbers = sorted(number for some in threads.map(write, range(4)) for number in some)
    assert numbers == list(range(1, 13))
    assert state(registry) == (numbers, 12)
    assert files(registry) == {version.saved.file for version in registry.history("m").versions.values()}


def test_a_write_whose_answer_was_lost_counts_once(registry, monkeypatch):
    saved, create = save(registry), registry.store.create
    monkeypatch.setattr(registry.store, "create", lambda key, data: create(key, data) and create(key, data))
    registry.add("m", saved, None)
    assert state(registry) == ([1], 1)


def test_the_sweep_erases_only_what_is_abandoned(registry):
    add(registry), add(registry)
    erased = registry.history("m").find(1).saved.file
    registry.delete(parse_ref("m@1"), everything=False)
    used = files(registry)
    registry.store.create(erased, b"left by an interrupted delete")
    registry.store.create("tmp/draft", b"")
    young = save(registry).file
    registry.sweep()
    assert files(registry) == used | {young}
    registry.sweep(abandoned_after=-60)
    assert (files(registry), registry.store.files("tmp")) == (used, {})


def test_a_damaged_entry_loses_no_file(registry):
    add(registry), add(registry)
    registry.store.replace("models/m/log/00000002.json", b"garbage")
    newcomer = Registry(registry.store)
    with pytest.raises(DamagedError):
        newcomer.history("m").find(None)
    newcomer.sweep(abandoned_after=-60)
    assert len(files(registry)) == 2
    assert newcomer.promote(NAME, 1).live == 1
    assert add(newcomer) == 3
