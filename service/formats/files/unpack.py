"""Text files as plain UTF-8: out of gzip, and out of other encodings."""

import codecs
import gzip
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from models.errors import quote
from service.formats.files.faults import FORMATS, unreadable
from service.formats.files.header import count_expected
from service.formats.files.hints import Hints

_CHUNK = 1 << 20
_SAMPLE_WORDS = 2000
_WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
_WINDOWS = [*(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949, 950)), "gb18030"]
_LEAST_CONFIDENCE = 0.03  # Below this a few words gave chardet nothing to go on, and the commonest page is likeliest.
_CELL = re.compile(rb'[^\t\r\n,;"]+')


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
    encoding = _encoding(path, hints.expected)
    if encoding == "utf-8":
        return path
    try:
        with (
            path.open(encoding=encoding, newline="") as text,
            scratch.open("w", -1, "utf-8", newline="") as out,
        ):
            shutil.copyfileobj(text, out, _CHUNK)
    except UnicodeError:
        raise unreadable(f"The file seems to be in {encoding}, but not all of it is. Save it as UTF-8.") from None
    return scratch


def _encoding(path: Path, expected: set[str]) -> str:
    with path.open("rb") as file:
        head = file.read(4096)
    if head.count(0) > 1 + len(head) / 25 or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _guess(head, _WIDE)[0]
    try:
        for _ in codecs.iterdecode(chunks(path), "utf-8"):
            pass
    except UnicodeDecodeError:
        cells = _foreign_cells(path)
    else:
        return "utf-8"
    broken = [cell for cell in cells if cell.decode(errors="ignore").encode() != cell]
    if 2 * len(broken) <= len(cells):
        culprit = f", as in {quote(broken[0].decode(errors='replace'))}" if broken else ""
        raise unreadable(f"The file mixes UTF-8 with another encoding{culprit}. Save it as UTF-8.")
    named = {page: count_expected([cell.decode(page, "replace") for cell in cells], expected) for page in _WINDOWS}
    pages = [page for page in _WINDOWS if named[page] == max(named.values())]  # The request's names are evidence.
    encoding, confidence = _guess(b" ".join(cells), pages)
    return "cp1252" if confidence < _LEAST_CONFIDENCE and "cp1252" in pages else encoding


def _guess(sample: bytes, encodings: list[str]) -> tuple[str, float]:
    import chardet

    guess = chardet.detect(sample, include_encodings=encodings, no_match_encoding=None)
    if guess["encoding"] is None:
        raise unreadable(f"The file is not a table in a known format. Send {FORMATS}.")
    return guess["encoding"], guess["confidence"]


def _foreign_cells(path: Path) -> list[bytes]:
    """A sample of the distinct cells that are not ASCII; the others say nothing about the encoding."""
    cells: dict[bytes, None] = {}
    with path.open("rb") as file:
        for _ in range(20):
            while (chunk := file.read(_CHUNK // 16) + file.readline(_CHUNK)) and chunk.isascii():
                pass
            cells.update((cell, None) for cell in _CELL.findall(chunk) if not cell.isascii())
    return list(cells)[:_SAMPLE_WORDS]
