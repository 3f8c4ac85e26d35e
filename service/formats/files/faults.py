"""The errors that every file format shares."""

import contextlib
import errno
from collections.abc import Iterator

from polars.exceptions import PanicException

from models.errors import InvalidInputError, OddsmithError

FORMATS = "CSV, TSV, xlsx, Parquet, Arrow IPC, JSON or JSON Lines"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def unreadable(detail: str) -> InvalidInputError:
    """The error for a file that holds no table that can be read."""
    return InvalidInputError("unreadable_file", detail)


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn a library's failure into ours, without its text, which may hold paths and data.

    A lack of memory or of disk space is not the file's fault, and passes through.
    """
    try:
        yield
    except (OddsmithError, MemoryError):
        raise
    except (Exception, PanicException) as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise
        detail = f"{what} is damaged, cut short or of a kind that cannot be read. Save it again as {FORMATS}."
        raise unreadable(detail) from error


@contextlib.contextmanager
def decoding() -> Iterator[None]:
    """The error for bytes that are not text in the encoding that was named or detected."""
    try:
        yield
    except UnicodeError:
        fault = "The file is in no known format, or not all of it is text in one encoding."
        raise unreadable(f"{fault} Name its 'encoding', such as cp1252, or send {FORMATS} in UTF-8.") from None
