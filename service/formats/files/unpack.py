"""Text files as plain UTF-8: out of gzip, and out of other encodings."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import chardet

from models.errors import quote
from service.formats.files.faults import unreadable
from service.formats.files.hints import Hints

_CHUNK = 1 << 20
_SAMPLE_BYTES = 4 << 20  # Looking at every byte of a large file would add a quarter to the time of reading it.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
_CODE_PAGES = ["cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030"]
"""One for each script. The few words of a table cannot tell two Latin pages apart: £ would be read as Ł."""


def chunks(path: Path) -> Iterator[bytes]:
    """A file's bytes, a little at a time."""
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk


def gunzip(path: Path, scratch: Path, hints: Hints) -> Path:
    """Unpack into `scratch`, and stop at the limit."""
    with gzip.open(path) as packed, scratch.open("wb") as out:
        while chunk := packed.read(_CHUNK):
            hints.check_bytes(out.tell() + len(chunk))
            out.write(chunk)
    return scratch


def as_utf8(path: Path, scratch: Path, hints: Hints) -> Path:
    """`path` if it is UTF-8, or else `scratch` with the same text."""
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES + 1)
    found = chardet.detect(start, max_bytes=_SAMPLE_BYTES, include_encodings=_UNICODE + _CODE_PAGES)["encoding"]
    encoding = hints.encoding or found or "utf-8"
    if encoding in ("ascii", "utf-8") and b"\0" not in start:
        return path
    try:
        with path.open(encoding=encoding, newline="") as text, scratch.open("wb") as out:
            while chunk := text.read(_CHUNK):
                out.write(chunk.replace("\0", "").encode())  # Some exports pad cells with NULs.
    except LookupError:
        raise unreadable(f"{quote(encoding)} is no known encoding. Set 'encoding' to one such as 'cp1250'.") from None
    return scratch
