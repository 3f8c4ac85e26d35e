"""Reading a name's log from the store, and appending to it. Every call may block."""

import contextlib
import re
import time
import uuid
from dataclasses import dataclass, replace

from models.errors import OddsmithError
from service.monitoring.logs import timestamp
from service.registry.entries import Entry, decode, encode
from service.registry.history import History, entry_key
from service.registry.store import Store

CHECKPOINT_ENTRIES = 20
"""A checkpoint is written after so many entries, so a cold start reads no more than these."""
_ENTRY = re.compile(r"/([0-9]{8})\.json$")


@dataclass(frozen=True)
class _Checkpoint:
    """A short cut that can always be done without."""

    history: History
    last_id: str
    """Of its last entry. A log that was restored from a backup may have another in that place, or none."""


def read_log(store: Store, key: str) -> History:
    """The history up to the last entry in the folder. One that is missing before it is damage, not the end."""
    history = _from_checkpoint(store, key) or History(key)
    later = store.files(f"models/{key}/log", after=entry_key(key, history.entries))
    last = max((int(found[1]) for found in map(_ENTRY.search, later) if found), default=0)
    entries_to_read = last - history.entries
    entry = None
    while history.entries < last:
        entry = decode(store.read(history.next_entry), Entry)
        history = history.after(entry)
    if entry and entries_to_read > CHECKPOINT_ENTRIES:
        _write_checkpoint(store, history, entry)
    return history


def caught_up(store: Store, history: History) -> History:
    """With the entries that have been written since."""
    while (raw := store.read(history.next_entry)) is not None:
        history = history.after(decode(raw, Entry))
    return history


def append(store: Store, history: History, entry: Entry) -> History | None:
    """The history with this entry; None if another writer took its number first."""
    entry = replace(entry, time=timestamp(time.time()), id=uuid.uuid4().hex)
    if not store.create(history.next_entry, encode(entry)):
        return None
    history = history.after(entry)
    if history.entries % CHECKPOINT_ENTRIES == 0:
        _write_checkpoint(store, history, entry)
    return history


def _checkpoint_key(key: str) -> str:
    return f"models/{key}/checkpoint.json"


def _from_checkpoint(store: Store, key: str) -> History | None:
    checkpoint = decode(store.read(_checkpoint_key(key)), _Checkpoint)
    if checkpoint is None or checkpoint.history.key != key:
        return None
    last = decode(store.read(entry_key(key, checkpoint.history.entries)), Entry)
    return checkpoint.history if last and last.id == checkpoint.last_id else None


def _write_checkpoint(store: Store, history: History, last: Entry) -> None:
    if history.damaged:  # The entry may yet be put back.
        return
    with contextlib.suppress(OddsmithError, OSError):
        store.replace(_checkpoint_key(history.key), encode(_Checkpoint(history, last.id)))
