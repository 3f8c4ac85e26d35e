"""The entries of a name's log, and their bytes. A field that is not known here is passed over."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from models.spec import ThresholdRule
from models.tables.cells import Label
from service.errors import DamagedError

FORMAT = 2
Record = TypeVar("Record")


@dataclass(frozen=True)
class Saved:
    """A model's file, with what lists and its successor need to know without opening it."""

    file: str
    sha256: str
    size: int
    algorithm: str
    classes: list[Label]
    positive: Label | None
    rows: int | None
    metrics: dict[str, int | float | None] | None

    features: list[str] | None = None
    """None in an entry of format 1, which has no field from here on."""
    target: str | None = None
    threshold: float | None = None
    rule: ThresholdRule | None = None
    """What chose the threshold, if it was not given as a number."""
    null_log_loss: float | None = None


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    created: str
    saved: Saved
    held_back: bool = False
    """Whether it was kept from going live though `promote` was unset."""
    request_key: str | None = None
    """From the request's Idempotency-Key."""
    held_for: str = "rollback"
    """Why it was held back: `rollback` or `no_skill`."""


@dataclass(frozen=True)
class Entry:
    """An add, a delete, or with neither a promotion. Each says in full which version is then live."""

    live: int | None
    held: bool
    """Whether a rollback then holds."""
    add: Version | None = None
    delete: list[int] = field(default_factory=list)
    time: str | None = None
    id: str = ""
    """Random, so that a writer can tell its own entry from a rival's."""


@dataclass(frozen=True)
class _Header:
    format: int


def encode(record: object) -> bytes:
    """Two lines of JSON: the record with the format's number, and then the checksum of that line."""
    fields = _adapter(type(record)).dump_json(record)
    return with_checksum(b'{"format":%d,%s' % (FORMAT, fields.removeprefix(b"{")))


def decode(raw: bytes | None, kind: type[Record]) -> Record | None:
    """None if it is missing or damaged."""
    line = (raw or b"").partition(b"\n")[0]
    if raw != with_checksum(line):
        return None
    try:
        if _adapter(_Header).validate_json(line).format > FORMAT:
            raise DamagedError("newer_format", "A newer oddsmith wrote to this model's log. Upgrade this one.")
        record: Record = _adapter(kind).validate_json(line)
    except ValidationError:
        return None
    return record


def with_checksum(line: bytes) -> bytes:
    return b"%s\n%s\n" % (line, orjson.dumps({"sha256": hashlib.sha256(line).hexdigest()}))


_adapter: Callable[[type], TypeAdapter[Any]] = functools.cache(TypeAdapter)
