"""Adding, promoting and deleting versions. Each is one log entry, written only if its number is free."""

import contextlib
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from models.errors import OddsmithError, quote, suggestion
from service.errors import ConflictError, DamagedError, NotFoundError
from service.monitoring.logs import event, timestamp
from service.registry import changes, log_files, sweeping, traffic_files
from service.registry.entries import Entry, Saved, Version
from service.registry.going_live import hold_for
from service.registry.history import History
from service.registry.model_files import load_model, outline
from service.registry.refs import Ref
from service.registry.store import Store

Item = TypeVar("Item")
Result = TypeVar("Result")

_REMOTE_READERS = 8


class Registry:
    """Safe for any number of threads, processes and machines on one store. Every call may block."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._known: dict[str, History] = {}
        self._outlines: dict[str, Saved] = {}

    def history(self, key: str) -> History:
        """A name's history as of now. Only entries that are new are read."""
        known = self._known.get(key)
        history = log_files.caught_up(self.store, known) if known else log_files.read_log(self.store, key)
        return self._remember(history)

    def existing(self, ref: Ref) -> History:
        history = self.history(ref.key)
        if not history.exists:
            raise NotFoundError("model_not_found", f"There is no model {quote(ref.name)}.{self._advice(ref.key)}")
        return history

    def histories(self) -> list[History]:
        """Of every name that has a version."""
        found = self.for_each(self._readable, sorted(self.store.folders("models")))
        return [history for history in found if history.versions]

    def for_each(self, read: Callable[[Item], Result], items: list[Item]) -> list[Result]:
        """Several at a time if the store is remote, where most of a read is waiting."""
        if self.store.local:
            return list(map(read, items))
        with ThreadPoolExecutor(_REMOTE_READERS) as threads:
            return list(threads.map(read, items))

    def outlined(self, version: Version) -> Version:
        """With the fields that an entry of format 1 lacks, which are read from the model's file, once."""
        saved = version.saved
        if saved.features is not None:
            return version
        if saved.file not in self._outlines:
            try:
                model = load_model(self.store, version)
            except (DamagedError, OSError):
                return version
            self._outlines[saved.file] = outline(model, saved.file, saved.sha256, saved.size)
        return replace(version, saved=self._outlines[saved.file])

    def live(self, history: History) -> Version | None:
        version = history.get(None)
        return version and self.outlined(version)

    def add(
        self, name: str, saved: Saved, promote: bool | None, request_key: str | None = None
    ) -> tuple[History, Version]:
        """Commit a saved file as the next version. A file or `request_key` that has a version already gets that one."""

        def earlier(history: History) -> Version | None:
            for version in reversed(history.versions.values()):
                if version.saved.file == saved.file or (request_key and version.request_key == request_key):
                    return version
            return None

        def entry(history: History) -> Entry | None:
            return None if earlier(history) else self._addition(history, name, saved, promote, request_key)

        try:
            history = self._commit(name.lower(), entry)
        except (OddsmithError, OSError) as error:
            # A write to a remote store may yet land, so there only the sweep can tell what is abandoned.
            if self.store.local or isinstance(error, ConflictError):
                self._erase_unless_committed(name.lower(), saved)
            raise
        version = earlier(history) or history.versions[history.last_number]
        if version.saved.file != saved.file:
            self._erase_unless_committed(name.lower(), saved)
        return history, version

    def promote(self, ref: Ref, number: int) -> History:
        def entry(history: History) -> Entry | None:
            history.find(number)
            return None if number == history.live else Entry(live=number, held=number < (history.live or 0))

        self.existing(ref)
        return self._commit(ref.key, entry)

    def delete(self, ref: Ref, everything: bool) -> History:
        """The entry commits the delete; the files go after it."""

        def entry(history: History) -> Entry:
            if not history.exists:
                raise NotFoundError("model_not_found", f"There is no model {quote(ref.name)}.")
            numbers = sorted(history.versions) if ref.version is None else [history.find(ref.version).number]
            if len(numbers) > 1 and not everything:
                detail = f"{quote(ref.name)} has {len(numbers)} versions. Add ?all=true, or delete one as name@version."
                raise ConflictError("several_versions", detail)
            if len(numbers) == len(history.versions):
                return Entry(live=None, held=False, delete=[*numbers, *sorted(history.lost)])
            if ref.version == history.live:
                raise ConflictError("live_version", f"Version {ref.version} is live. Promote another one first.")
            return Entry(history.live, history.held, delete=numbers)

        before = self.existing(ref)
        history = self._commit(ref.key, entry)
        with contextlib.suppress(OddsmithError, OSError):  # The delete stands; the sweep erases what is left.
            for file in history.erased - before.erased:
                self.store.delete(file)
                self.store.delete_folder(traffic_files.folder_of(file))
        return history

    def sweep(self) -> None:
        """Erase what interrupted writes left behind, and what has been kept for long enough."""
        sweeping.sweep(self.store, self._readable)

    def _addition(
        self, history: History, name: str, saved: Saved, promote: bool | None, request_key: str | None
    ) -> Entry:
        first = next(iter(history.versions.values()), None)
        version = Version(
            name=first.name if first else name,
            number=history.last_number + 1,
            created=timestamp(time.time()),
            saved=saved,
            request_key=request_key,
        )
        if first and promote is False:
            return Entry(history.live, history.held, add=version)
        if first and promote is None and (hold := hold_for(self.live(history), history.held, saved)):
            return Entry(history.live, history.held, add=replace(version, held_back=True, held_for=hold))
        return Entry(live=version.number, held=False, add=version)

    def _commit(self, key: str, make_entry: Callable[[History], Entry | None]) -> History:
        """Whoever loses the race for a number reads the winner's entry and decides again."""
        while True:
            history = self.history(key)
            entry = make_entry(history)
            if entry is None:
                return history
            if appended := log_files.append(self.store, history, entry):
                self._announce(key)
                return self._remember(appended)

    def _announce(self, key: str) -> None:
        if self.store.local:
            return
        try:
            changes.announce(self.store, key)
        except OddsmithError as error:  # The change stands, and replicas find it when they next check this name.
            event(logging.WARNING, "change_not_announced", model=key, code=error.code)

    def _remember(self, history: History) -> History:
        known = self._known.get(history.key)
        if history.entries > (known.entries if known else 0):
            self._known[history.key] = history
        return history

    def _readable(self, key: str) -> History:
        """A log that cannot be read fails the requests for its own name, and no others."""
        try:
            return self.history(key)
        except (DamagedError, OSError) as error:
            event(logging.WARNING, "log_unreadable", model=key, type=type(error).__name__)
            return History(key, damaged=True)

    def _advice(self, key: str) -> str:
        """The nearest name that has a version. Only near names' logs are read."""
        near = [name for name in self.store.folders("models") if name != key and suggestion(key, [name])]
        return suggestion(key, [name for name in near if self._readable(name).versions]) or " Train it first."

    def _erase_unless_committed(self, key: str, saved: Saved) -> None:
        with contextlib.suppress(OddsmithError, OSError):
            if all(version.saved.file != saved.file for version in self.history(key).versions.values()):
                self.store.delete(saved.file)
