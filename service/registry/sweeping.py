"""Clearing a store of what interrupted writes left behind, and of what has been kept for long enough."""

import logging
import time
from collections.abc import Callable

from service.monitoring.logs import event
from service.registry import changes, traffic_files
from service.registry.disk import UNFINISHED
from service.registry.history import History
from service.registry.store import Store
from service.registry.traffic_files import TrafficFiles

ABANDONED_SECONDS = 3_600
"""No write takes this long."""
SET_ASIDE_SECONDS = 7 * 24 * 3_600
"""The time that an operator has to notice a lost entry, and to put it back."""


def sweep(store: Store, history_of: Callable[[str], History]) -> None:
    for key, written in store.files(UNFINISHED).items():
        if written < time.time() - ABANDONED_SECONDS:
            store.delete(key)
    for name in store.folders("models"):
        files = store.files(f"models/{name}/files")  # Listed before the log is read, which then has their entries.
        history = history_of(name)
        for file in history.erased & files.keys():
            store.delete(file)
        if not history.damaged:  # Otherwise a file may belong to an entry that a backup will bring back.
            _set_aside_unclaimed(store, history, files)
        _sweep_traffic(store, history)
    changes.sweep(store)


def _set_aside_unclaimed(store: Store, history: History, files: dict[str, float]) -> None:
    """A file that no entry claims is from an interrupted write, or else its entry has been lost.

    So it stays where an entry would look for it, and an empty marker keeps the time at which it was found.
    """
    claimed = history.erased | {version.saved.file for version in history.versions.values()}
    folder = f"models/{history.key}/unclaimed"
    markers = store.files(folder)
    for file, written in files.items():
        if file in claimed or written >= time.time() - ABANDONED_SECONDS:
            continue
        marker = f"{folder}/{file.rpartition('/')[2]}"
        found = markers.pop(marker, None)
        if found is None:
            store.replace(marker, b"")
            event(logging.WARNING, "file_unclaimed", model=history.key, file=file)
        elif found < time.time() - SET_ASIDE_SECONDS:
            store.delete(file)
            store.delete(marker)
            event(logging.WARNING, "unclaimed_file_erased", model=history.key, file=file)
    for marker in markers:  # Their files have been claimed since, or removed.
        store.delete(marker)


def _sweep_traffic(store: Store, history: History) -> None:
    """A worker may write a version's counts just after it is deleted."""
    erased = set(map(traffic_files.folder_of, history.erased))
    parent = f"{traffic_files.ROOT}/{history.key}"
    for name in store.folders(parent):
        if (folder := f"{parent}/{name}") in erased:
            store.delete_folder(folder)
        else:
            TrafficFiles(store, folder).tidy()
