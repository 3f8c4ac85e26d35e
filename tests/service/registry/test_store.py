"""What every store promises."""

import errno
import fcntl
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from models.errors import InvalidInputError
from service.registry.store import open_store


def test_an_absent_key_is_no_error(store):
    assert store.read("a/b") is None
    assert not store.exists("a/b")
    assert store.files("a") == {}
    assert store.folders("a") == []
    store.delete("a/b")


@pytest.mark.parametrize("data", [b"", b"small", memoryview(bytes(range(256)) * 24_000)], ids=len)
def test_create_writes_once(store, data):
    assert store.create("a/b", data)
    assert not store.create("a/b", b"other")
    assert store.exists("a/b")
    assert store.read("a/b") == data


def test_replace_and_delete(store):
    for data in (b"one", b"two"):
        store.replace("a/b", data)
        assert store.read("a/b") == data
    store.delete("a/b")
    assert store.read("a/b") is None
    assert store.create("a/b", b"three")


def test_listing_goes_one_level_down(store):
    for key in ("m/top", "m/a/x", "m/a/deep/y", "m/b.1/x", "more/c/x"):
        store.create(key, b"1")
    assert sorted(store.folders("m")) == ["a", "b.1"]
    assert store.files("m") == {"m/top": pytest.approx(time.time(), abs=600)}


def test_listing_can_start_after_a_key_and_a_folder_can_go(store):
    for key in ("m/1", "m/2", "m/3", "more/1"):
        store.create(key, b"1")
    assert sorted(store.files("m", after="m/1")) == ["m/2", "m/3"]
    store.delete_folder("m")
    assert (store.files("m"), list(store.files("more"))) == ({}, ["more/1"])


def failing(number):
    def call(*arguments):
        raise OSError(number, os.strerror(number))

    return call


def test_a_folder_without_hard_links_is_refused_but_a_full_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", failing(errno.ENOSPC))
    open_store(str(tmp_path)).check()
    monkeypatch.setattr(os, "link", failing(errno.EPERM))
    with pytest.raises(InvalidInputError, match="hard links"):
        open_store(str(tmp_path)).check()


def test_a_system_with_a_full_sync_is_asked_for_it(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: asked.append(command))
    monkeypatch.setattr(os, "fsync", failing(errno.EIO))
    assert open_store(str(tmp_path)).create("file", b"1")
    assert set(asked) == {51}


def test_check_leaves_nothing(store):
    assert store.files("tmp") == {}


def test_one_of_many_racing_writers_wins(store, place):
    with ThreadPoolExecutor(8) as threads:
        for key in "abc":
            won = list(threads.map(lambda n, key=key: open_store(place).create(key, b"%d" % n), range(8)))
            assert won.count(True) == 1
            assert store.read(key) == b"%d" % won.index(True)
