"""Adding, promoting and deleting versions. Each is one log entry, written only if its number is free."""

import contextlib
import dataclasses
import re
import time
import uuid
from collections.abc import Callable

from models.arrays import Json
from models.errors import OddsmithError, listing, quote, suggestion
from models.tables.cells import Label, spelling
from service.errors import ConflictError, DamagedError, NotFoundError
from service.monitoring.logs import timestamp
from service.registry.disk import UNFINISHED
from service.registry.history import History, Saved, Version, encode_entry
from service.registry.refs import Ref
from service.registry.store import Store

ABANDONED_AFTER_SECONDS = 3_600
_ENTRY = re.compile(r"/([0-9]{8})\.json$")


class Registry:
    """Safe for any number of threads, processes and machines on one store. Every call may block."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._known: dict[str, History] = {}

    def history(self, key: str) -> History:
        """A name's history as of now. Only entries that are new are read."""
        history = self._known.get(key) or self._listed(key)
        while (raw := self.store.read(history.next_entry)) is not None:
            history = history.after(raw)
        if history.entries > self._known.get(key, History(key)).entries:
            self._known[key] = history
        return history

    def existing(self, ref: Ref) -> History:
        history = self.history(ref.key)
        if not history.exists:
            names = [key for key in self.store.folders("models") if key != ref.key]
            near = suggestion(ref.key, names)
            near = near and suggestion(ref.key, [h.key for h in self.histories()])
            raise NotFoundError("model_not_found", f"There is no model {quote(ref.name)}.{near or ' Train it first.'}")
        return history

    def histories(self) -> list[History]:
        """Of every name that has a version."""
        found = map(self._readable, sorted(self.store.folders("models")))
        return [history for history in found if history.versions]

    def add(
        self, name: str, saved: Saved, promote: bool | None, request_key: str | None = None
    ) -> tuple[History, Version]:
        """Commit a saved file as the next version. A `request_key` that has a version already gets that one."""

        def earlier(history: History) -> Version | None:
            return next((v for v in history.versions.values() if request_key and v.request_key == request_key), None)

        def entry(history: History) -> Json | None:
            if earlier(history):
                return None
            live = goes_live(history, saved.classes, saved.positive, promote)
            first = next(iter(history.versions.values()), None)
            number, held_back = history.last_number + 1, not live and promote is None
            version = Version(
                first.name if first else name, number, timestamp(time.time()), saved, held_back, request_key
            )
            pointer = {"live": number, "held": False} if live else {"live": history.live, "held": history.held}
            return {"add": dataclasses.asdict(version), **pointer}

        try:
            history = self._commit(name.lower(), entry)
        except (OddsmithError, OSError) as error:
            # A write to a remote store may yet land, so there only the sweep can tell what is abandoned.
            if self.store.local or isinstance(error, ConflictError):
                self._erase_unless_committed(name.lower(), saved)
            raise
        self._erase_unless_committed(name.lower(), saved)
        return history, earlier(history) or history.versions[history.last_number]

    def promote(self, ref: Ref, number: int) -> History:
        def entry(history: History) -> Json | None:
            history.find(number)
            return None if number == history.live else {"live": number, "held": number < (history.live or 0)}

        self.existing(ref)
        return self._commit(ref.key, entry)

    def delete(self, ref: Ref, everything: bool) -> History:
        """The entry commits the delete; the files go after it."""

        def entry(history: History) -> Json:
            if not history.exists:
                raise NotFoundError("model_not_found", f"There is no model {quote(ref.name)}.")
            numbers = sorted(history.versions) if ref.version is None else [history.find(ref.version).number]
            if len(numbers) > 1 and not everything:
                detail = f"{quote(ref.name)} has {len(numbers)} versions. Add ?all=true, or delete one as name@version."
                raise ConflictError("several_versions", detail)
            if len(numbers) == len(history.versions):
                return {"delete": [*numbers, *sorted(history.lost)], "live": None, "held": False}
            if ref.version == history.live:
                raise ConflictError("live_version", f"Version {ref.version} is live. Promote another one first.")
            return {"delete": numbers, "live": history.live, "held": history.held}

        before = self.existing(ref)
        history = self._commit(ref.key, entry)
        with contextlib.suppress(OddsmithError, OSError):  # The delete stands; the sweep erases what is left.
            for file in history.erased - before.erased:
                self.store.delete(file)
        return history

    def sweep(self, abandoned_after: float = ABANDONED_AFTER_SECONDS) -> None:
        """Erase what an interrupted write or delete left behind."""
        before = time.time() - abandoned_after
        leftovers = [key for key, written in self.store.files(UNFINISHED).items() if written < before]
        for key in self.store.folders("models"):
            files, history = self.store.files(f"models/{key}/files"), self._readable(key)
            leftovers += history.erased & files.keys()
            if not history.damaged:  # Otherwise a file may belong to an entry that a backup will bring back.
                used = {version.saved.file for version in history.versions.values()}
                leftovers += [file for file, written in files.items() if file not in used and written < before]
        for file in leftovers:
            self.store.delete(file)

    def _readable(self, key: str) -> History:
        """A log that a newer release wrote fails the requests for its own name, and no others."""
        try:
            return self.history(key)
        except DamagedError:
            return History(key, damaged=True)

    def _listed(self, key: str) -> History:
        """The history up to the last entry in the folder. One that is missing before it is damage, not the end."""
        numbers = (_ENTRY.search(file) for file in self.store.files(f"models/{key}/log"))
        history = History(key)
        for _ in range(max((int(number[1]) for number in numbers if number), default=0)):
            history = history.after(self.store.read(history.next_entry) or b"")
        return history

    def _commit(self, key: str, make_entry: Callable[[History], Json | None]) -> History:
        """Whoever loses the race for a number reads the winner's entry and decides again."""
        while True:
            history = self.history(key)
            entry = make_entry(history)
            if entry is None:
                return history
            raw = encode_entry(entry | {"id": uuid.uuid4().hex})
            # A remote write that was retried can find its own first attempt in the way.
            if self.store.create(history.next_entry, raw) or self.store.read(history.next_entry) == raw:
                return history.after(raw)

    def _erase_unless_committed(self, key: str, saved: Saved) -> None:
        with contextlib.suppress(OddsmithError, OSError):
            if all(version.saved.file != saved.file for version in self.history(key).versions.values()):
                self.store.delete(saved.file)


def goes_live(history: History, classes: list[Label], positive: Label | None, promote: bool | None) -> bool:
    """Whether a new version takes over; a conflict if that would change what clients' answers mean."""
    if not history.versions or promote is not None:
        return not history.versions or bool(promote)
    if history.held:
        return False
    live = history.versions.get(history.live or 0)
    if live and _meaning(live.saved.classes, live.saved.positive) != _meaning(classes, positive):
        detail = (
            f"The live version of {quote(live.name)} has {_describe(live.saved.classes, live.saved.positive)},"
            f" but this one has {_describe(classes, positive)}. Set 'promote' to true to replace it,"
            " or to false only to store this one."
        )
        raise ConflictError("classes_differ", detail)
    return True


def _meaning(classes: list[Label], positive: Label | None) -> tuple[list[str], str | None]:
    return list(map(spelling, classes)), None if positive is None else spelling(positive)


def _describe(classes: list[Label], positive: Label | None) -> str:
    return f"the classes {listing(classes)}" + ("" if positive is None else f" (positive: {quote(positive)})")
