"""Text files as plain UTF-8: out of gzip, and out of other encodings."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import chardet

from models.errors import quote
from service.formats.files.faults import FORMATS, unreadable
from service.formats.files.hints import Hints

_CHUNK = 1 << 20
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
    content = path.read_bytes()
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_UNICODE + _CODE_PAGES)["encoding"]
    encoding = hints.encoding or found or "utf-8"
    if found == encoding and found in ("ascii", "utf-8") and b"\0" not in content:
        return path
    try:
        scratch.write_bytes(content.decode(encoding).replace("\0", "").encode())  # Some exports pad cells with NULs.
    except (ValueError, LookupError):
        fault = f"The file is not text in {quote(encoding)}, nor in a known format."
        raise unreadable(f"{fault} Name its 'encoding', or send {FORMATS}.") from None
    return scratch
