"""Versions, the live pointer and the sweep, the same on every store."""

import json
import shutil
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from service.errors import ConflictError, DamagedError, NotFoundError
from service.registry import sweeping
from service.registry.entries import Saved, with_checksum
from service.registry.listing import list_models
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
    return Saved(file, "", 5, "logistic", list(classes), classes[1], 8, None, features=[])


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


@pytest.fixture
def later(monkeypatch):
    """Moves the sweep's clock on by so many hours."""
    return lambda hours: monkeypatch.setattr(
        sweeping, "time", SimpleNamespace(time=lambda: time.time() + 3_600 * hours)
    )


def test_the_sweep_erases_only_what_is_abandoned(registry, later):
    add(registry), add(registry)
    erased = registry.history("m").find(1).saved.file
    registry.delete(parse_ref("m@1"), everything=False)
    used = files(registry)
    registry.store.create(erased, b"left by an interrupted delete")
    registry.store.create("tmp/draft", b"")
    unclaimed = save(registry).file
    registry.sweep()
    assert (files(registry), list(registry.store.files("tmp"))) == (used | {unclaimed}, ["tmp/draft"])
    for hours in (2, 6 * 24):
        later(hours)
        registry.sweep()
        assert (files(registry), registry.store.files("tmp")) == (used | {unclaimed}, {})
    later(8 * 24)
    registry.sweep()
    assert (files(registry), registry.store.files("models/m/unclaimed")) == (used, {})


def test_an_old_model_outlives_the_loss_of_the_newest_entry(registry, later, caplog):
    add(registry), add(registry)
    entry = registry.store.read("models/m/log/00000002.json")
    registry.store.delete("models/m/log/00000002.json")
    later(365 * 24)
    Registry(registry.store).sweep()
    assert [record.fields["file"] for record in caplog.records] == [registry.history("m").find(2).saved.file]
    registry.store.create("models/m/log/00000002.json", entry)
    Registry(registry.store).sweep()
    assert (len(files(registry)), state(registry)) == (2, ([1, 2], 2))
    assert registry.store.files("models/m/unclaimed") == {}


def rewrite(store, key, change):
    entry = json.loads(store.read(key).splitlines()[0])
    change(entry)
    store.replace(key, with_checksum(json.dumps(entry).encode()))


def test_unknown_fields_in_an_entry_are_passed_over(registry):
    def extend(entry):
        entry["novel"] = entry["add"]["novel"] = entry["add"]["saved"]["novel"] = 1

    add(registry)
    rewrite(registry.store, "models/m/log/00000001.json", extend)
    assert state(registry) == ([1], 1)


@pytest.mark.parametrize("change", [{"add": 5}, {"add": {}}, {"live": "x"}, {"format": None}, {"format": 99}], ids=str)
def test_an_entry_that_makes_no_sense_harms_no_other_name(registry, change):
    add(registry), add(registry, name="other")
    rewrite(registry.store, "models/m/log/00000001.json", lambda entry: entry.update(change))
    assert [line.name for line in list_models(Registry(registry.store))] == ["other"]
    with pytest.raises(DamagedError):
        Registry(registry.store).history("m").find(None)


def test_a_cold_start_reads_few_entries_of_a_long_log(tmp_path, monkeypatch):
    registry = Registry(open_store(str(tmp_path)))
    add(registry), add(registry), add(registry)
    registry.delete(parse_ref("m@2"), everything=False)
    for turn in range(61):
        registry.promote(NAME, (1, 3)[turn % 2])
    reads, read = [], registry.store.read
    monkeypatch.setattr(registry.store, "read", lambda key: reads.append(key) or read(key))
    assert Registry(registry.store).history("m") == registry.history("m")
    assert len(reads) < 10

    for number in range(5, 66):  # As after restoring an older copy of the log.
        registry.store.delete(f"models/m/log/{number:08}.json")
    assert state(registry) == ([1, 3], 3)


def test_a_damaged_entry_loses_no_file(registry, later):
    add(registry), add(registry)
    registry.store.replace("models/m/log/00000002.json", b"garbage")
    newcomer = Registry(registry.store)
    with pytest.raises(DamagedError):
        newcomer.history("m").find(None)
    for hours in (2, 30 * 24):
        later(hours)
        newcomer.sweep()
    assert len(files(registry)) == 2
    assert newcomer.promote(NAME, 1).live == 1
    assert add(newcomer) == 3


def test_a_log_of_format_1_has_a_history_and_guards_its_target(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "samples" / "format-1" / "registry", tmp_path, dirs_exist_ok=True)
    registry = Registry(open_store(str(tmp_path)))
    events = [(each.event, each.version, bool(each.time)) for each in registry.history("history").events]
    assert events == [*(("added", number, True) for number in (1, 2, 3)), ("promoted", 1, False), ("deleted", 2, False)]
    assert {line.name: line.target for line in list_models(registry)}["logistic"] == "y"
    with pytest.raises(ConflictError, match="predicts 'y'"):
        registry.add("logistic", replace(save(registry), target="z"), None)
