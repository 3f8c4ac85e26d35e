"""Text files as plain UTF-8: out of gzip, and out of other encodings."""

import codecs
import gzip
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from models.errors import quote
from service.formats.files.faults import FORMATS, unreadable
from service.formats.files.header import count_expected
from service.formats.files.hints import Hints

_CHUNK = 1 << 20
_SAMPLE_WORDS = 2000
_MARKED = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WIDE = ["utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
_WESTERN = "cp1252"
_OTHER_PAGES = [
    *(f"cp{page}" for page in (1250, 1251, 1253, 1254, 1255, 1256, 1257, 874, 932, 949, 950)),
    "gb18030",
]
_NOT_WESTERN = re.compile(r"([^\0-\x7f])(?!\1)[^\0-\x7f\xa0]{2}|[a-z][£¥¯³¹¾¿][a-z]|\ufffd")

_CELL = re.compile(rb'[^\t\r\n,;"]+')
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")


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
    encoding = _encoding(path, hints)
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


def _encoding(path: Path, hints: Hints) -> str:
    with path.open("rb") as file:
        head = file.read(4096)
    for mark, encoding in _MARKED.items():
        if head.startswith(mark):
            return encoding
    if len(_CONTROL.findall(head)) > 1 + len(head) / 25:
        wide = charset_normalizer.from_bytes(head, cp_isolation=_WIDE).best()
        if wide is None or not re.search("[\r\n{]", str(wide)):
            raise unreadable(f"The file is not a table in a known format. Send {FORMATS}.")
        return wide.encoding
    try:
        for _ in codecs.iterdecode(chunks(path), "utf-8"):
            pass
    except UnicodeDecodeError:
        return _code_page(_foreign_cells(path), hints.expected)
    return "utf-8"


def _foreign_cells(path: Path) -> list[bytes]:
    """A sample of the distinct cells that are not ASCII; the others say nothing about the encoding."""
    cells: dict[bytes, None] = {}
    with path.open("rb") as file:
        for _ in range(20):
            while (chunk := file.read(_CHUNK // 16) + file.readline(_CHUNK)) and chunk.isascii():
                pass
            cells.update((cell, None) for cell in _CELL.findall(chunk) if not cell.isascii())
    return list(cells)[:_SAMPLE_WORDS]


def _code_page(cells: list[bytes], expected: set[str]) -> str:
    """Windows-1252 unless that misspells an expected name or gives no words; then charset-normalizer's guess.

    Asked first, it takes a few Portuguese or Spanish words for Romanian or Polish.
    """
    broken = [cell for cell in cells if cell.decode(errors="ignore").encode() != cell]
    if 2 * len(broken) <= len(cells):
        culprit = f", as in {quote(broken[0].decode(errors='replace'))}" if broken else ""
        raise unreadable(f"The file mixes UTF-8 with another encoding{culprit}. Save it as UTF-8.")
    read = {page: [cell.decode(page, "replace") for cell in cells] for page in (_WESTERN, *_OTHER_PAGES)}
    named = {page: count_expected(words, expected) for page, words in read.items()}
    pages = [page for page in read if named[page] == max(named.values())]
    odd = [word for word in read[_WESTERN] if _NOT_WESTERN.search(word)]
    if _WESTERN in pages and 5 * len(odd) <= len(cells) and "\ufffd" not in "".join(odd):
        return _WESTERN
    # A short sample is repeated, since under some length every reading seems as good.
    sample = b" ".join(cells * (1 + 20 // len(cells)))
    others = [page for page in pages if read[page] != read[_WESTERN]] or pages
    match = charset_normalizer.from_bytes(sample, cp_isolation=others, threshold=0.5).best()
    return match.encoding if match else pages[0]
