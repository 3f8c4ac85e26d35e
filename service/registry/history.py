"""One name's numbered log, and the versions that its entries add up to."""

import functools
import hashlib
from dataclasses import dataclass, field, replace

import orjson

from models.arrays import Json
from models.errors import listing, quote
from models.tables.cells import Label
from service.errors import DamagedError, NotFoundError
from service.formats.json_text import dumps, loads

FORMAT = 1


@dataclass(frozen=True)
class Saved:
    """A model's file, with what listing and promoting need to know without opening it."""

    file: str
    sha256: str
    size: int
    algorithm: str
    classes: list[Label]
    positive: Label | None
    rows: int | None
    metrics: Json | None


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    created: str
    saved: Saved
    held_back: bool = False
    """Whether a rollback kept it from going live."""
    request_key: str | None = None
    """From the request's Idempotency-Key."""


@dataclass(frozen=True)
class History:
    key: str
    entries: int = 0
    versions: dict[int, Version] = field(default_factory=dict)
    live: int | None = None
    held: bool = False
    """Whether a rollback holds."""
    last_number: int = 0
    erased: frozenset[str] = frozenset()
    """The files of deleted versions."""
    damaged: bool = False
    lost: frozenset[int] = frozenset()
    """The numbers that damaged entries may have given out."""

    @functools.cached_property
    def next_entry(self) -> str:
        return f"models/{self.key}/log/{self.entries + 1:08}.json"

    @property
    def exists(self) -> bool:
        return bool(self.versions or self.lost)

    def find(self, number: int | None) -> Version:
        """A version by its number, or the live one."""
        found = self.versions.get((self.live or 0) if number is None else number)
        if found:
            return found
        if not self.exists:
            raise NotFoundError("model_not_found", f"There is no model {quote(self.key)}.")
        known = f"Its versions are {listing(sorted(self.versions)[-12:]) or 'none'}."
        if number is None or number in self.lost:
            detail = f"An entry in the log of {quote(self.key)} is damaged. {known} Promote one, or restore a backup."
            raise DamagedError("damaged_log", detail)
        raise NotFoundError("version_not_found", f"{quote(self.key)} has no version {quote(number)}. {known}")

    def after(self, raw: bytes) -> "History":
        """This history with one more entry. Each entry says in full which version is then live."""
        entry = _decode(raw)
        if entry is None:  # It may have given out a number, or moved the pointer.
            last = self.last_number + 1
            lost = self.lost | {last}
            return replace(self, entries=self.entries + 1, live=None, last_number=last, damaged=True, lost=lost)
        versions, last, erased, lost = self.versions, self.last_number, self.erased, self.lost
        if added := entry.get("add"):
            version = Version(**added | {"saved": Saved(**added["saved"])})
            versions, last = versions | {version.number: version}, max(last, version.number)
            lost -= {version.number}
        if deleted := entry.get("delete"):
            erased |= {versions[number].saved.file for number in deleted if number in versions}
            versions = {number: version for number, version in versions.items() if number not in deleted}
            lost = lost.difference(deleted)
        live, held = entry["live"], entry["held"]
        return History(self.key, self.entries + 1, versions, live, held, last, erased, self.damaged, lost)


def encode_entry(entry: Json) -> bytes:
    """Two lines of JSON: the entry, then the checksum of that line."""
    line = dumps({"format": FORMAT, **entry})
    return line + b"\n" + _checksum(line)


def _checksum(line: bytes) -> bytes:
    return orjson.dumps({"sha256": hashlib.sha256(line).hexdigest()}) + b"\n"


def _decode(raw: bytes) -> Json | None:
    line, _, checksum = raw.partition(b"\n")
    if checksum != _checksum(line):
        return None
    entry: Json = loads(line, exact=True)
    if entry["format"] > FORMAT:
        raise DamagedError("newer_format", "A newer oddsmith wrote to this model's log. Upgrade this one.")
    return entry
