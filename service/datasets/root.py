"""Which files a `source` may name, wherever the data root is."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol

from models.errors import InvalidInputError, quote

_LONGEST_SOURCE = 900
_ENDINGS = {".parquet", ".parq", ".pq"}
_TABLE_LOGS = {"_delta_log", ".hoodie"}


class Found(NamedTuple):
    name: PurePosixPath
    """The path from the data root, which is all that a client may see."""
    address: str
    size: int
    version: str
    """Changes when the file does."""


class Root(Protocol):
    def walk(self, source: PurePosixPath) -> Iterator[Found]:
        """The file that `source` names, or those below it for which `is_data` holds."""

    def tail(self, file: Found, length: int) -> bytes:
        """A file's last bytes."""


def parse_source(source: str) -> PurePosixPath:
    path = PurePosixPath(source)
    plain = source.isprintable() and 0 < len(source.encode()) <= _LONGEST_SOURCE and "://" not in source
    if not plain or path.is_absolute() or ".." in path.parts:
        detail = "'source' must be a path within the server's data root, such as 'loans/2026.parquet', without '..'."
        raise InvalidInputError("invalid_source", detail)
    return path


def is_hidden(below: PurePosixPath) -> bool:
    """Whether a path within a source is a writer's own, such as _SUCCESS or _temporary/part-0.parquet."""
    if _TABLE_LOGS.intersection(below.parts):
        detail = "'source' holds a Delta or Hudi table, whose files include deleted rows. Export it as plain Parquet."
        raise InvalidInputError("invalid_source", detail)
    return any(part.startswith(".") or (part.startswith("_") and "=" not in part) for part in below.parts)


def is_data(below: PurePosixPath, size: int) -> bool:
    """Whether a file within a source is taken for Parquet. Hive and Athena write it without an ending."""
    endings = {suffix.lower() for suffix in below.suffixes}
    return not is_hidden(below) and (bool(endings & _ENDINGS) or (not endings and size > 0))


def no_such_source(source: PurePosixPath) -> InvalidInputError:
    detail = f"There is no Parquet file at or below {quote(str(source))} in the data root. Name a file or a folder."
    return InvalidInputError("source_not_found", detail)
