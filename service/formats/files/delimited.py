"""CSV and its kin. polars reads them a piece at a time; Python's reader takes over where they are untidy."""

import csv
import functools
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from models.errors import InvalidInputError, quote
from models.tables.cells import EXACT_INTEGERS
from service.formats.files.dialect import Layout, find_layout, records
from service.formats.files.faults import unreadable
from service.formats.files.grid import Grid, read_grid, text_schema
from service.formats.files.hints import Hints
from service.formats.files.numbers import QUOTED_NA
from service.formats.files.table import FileTable
from service.formats.files.unpack import chunks

PIECE_BYTES = 4 << 20
_FIRST_PIECE_BYTES = 1 << 16
"""Small, since it is read as text to learn which columns are numbers."""

_SCAN_BYTES = 1 << 17
_PIECE_CELLS = 500_000
_LONE_RETURN = re.compile(rb"\r(?!\n)")


def read_delimited(path: Path, hints: Hints) -> FileTable:
    """The table in a UTF-8 file."""
    layout = find_layout(path, hints.expected)
    ends = sum(_count(chunk, b"\n") + _count(chunk, b"\r") for chunk in chunks(path))
    pieces = functools.partial(_pieces, path, layout)
    return read_grid(Grid(layout.header, pieces, ends + 1, layout.separator), hints)


def _count(text: bytes, byte: bytes) -> int:
    """`text.count(byte)`, several times faster."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == byte[0])) if byte in text else 0


def _pieces(path: Path, layout: Layout, numeric: set[str]) -> Iterator[pl.DataFrame]:
    offset, lines, size, is_plain = layout.offset, layout.lines, _FIRST_PIECE_BYTES, True
    with path.open("rb") as file:
        file.seek(offset)
        while text := _whole_rows(file, min(size, PIECE_BYTES)):
            count, floats, piece = _count(text, b"\n"), list(numeric), None
            if _suits_polars(text, count, layout):
                if floats and is_plain:
                    piece = _with_floats(text, layout, floats)
                    is_plain = piece is not None
                if piece is None:
                    piece = _quick_piece(text, layout, [])
            if piece is None:
                file.seek(offset)
                yield from _careful_pieces(file, lines, layout)
                return
            yield piece
            offset, lines, size = offset + len(text), lines + count, PIECE_BYTES


def _whole_rows(file: BinaryIO, size: int) -> bytes:
    """The next piece, up to the end of a line that is outside quotes if one is near."""
    parts = [file.read(size), file.readline()]
    quotes = sum(_count(part, b'"') for part in parts)
    while quotes % 2 and len(parts) < 1000 and (line := file.readline()):
        parts.append(line)
        quotes += line.count(b'"')
    return b"".join(parts)


def _suits_polars(text: bytes, lines: int, layout: Layout) -> bool:
    """Not if the rows are mostly absent cells, end in a bare CR, or have quotes that polars would misread."""
    is_sparse = lines * len(layout.header) > len(text) + _PIECE_CELLS
    if is_sparse or (b"\r" in text and _LONE_RETURN.search(text)):
        return False
    if b'"' not in text:
        return True
    separator = layout.separator.encode()
    if b"\\" in text and re.search(rb'\\"[^"\r\n%b]' % re.escape(separator), text):
        return False
    is_spaced = separator != b" " and b" " in text and b' "' in text
    return not (is_spaced and any(start + b' "' in text for start in (separator, b"\n", b" ")))


def _quick_piece(text: bytes, layout: Layout, floats: list[str]) -> pl.DataFrame | None:
    """The piece as polars reads it; None if polars refuses it or a row is too long."""
    separator, width = layout.separator, len(layout.header)
    if b'"' in text and b"N" in text and b'"NA"' in text:
        text = _mark_quoted_na(text.decode(), layout).encode()
    # A first row of our own sets the width, and keeps polars from taking the text for a compressed file.
    text = b"".join((separator.encode() * (width - 1), b"\n", text, b"" if text.endswith(b"\n") else b"\n"))
    schema = text_schema(width) | dict.fromkeys(floats, pl.Float64())
    gaps = dict.fromkeys(floats, "NA") if floats and b"N" in text else None
    try:
        piece = pl.read_csv(text, has_header=False, separator=separator, schema=schema, null_values=gaps)
    except pl.exceptions.PolarsError:
        return None
    is_too_long = any(piece[:, at].null_count() < piece.height for at in range(layout.named, width))
    return None if is_too_long else piece.slice(1)


def _with_floats(text: bytes, layout: Layout, floats: list[str]) -> pl.DataFrame | None:
    """The piece with `floats` parsed at once, which is faster; None if their text may have told more."""
    piece = None if _has_leading_zero(text, layout) else _quick_piece(text, layout, floats)
    if piece is None:
        return None
    columns = [piece[key] for key in floats]
    extremes = np.array([(column.min(), column.max()) for column in columns], np.float64)
    # A row of NA would now pass for an empty one.
    is_bare = all(column.has_nulls() for column in columns) and (
        piece.select(pl.all_horizontal(pl.col(floats).is_null()).any()).item()
    )
    return None if is_bare or (np.abs(extremes) >= EXACT_INTEGERS).any() else piece


def _has_leading_zero(text: bytes, layout: Layout) -> bool:
    """Whether any cell may start with 0 and another digit."""
    data = np.frombuffer(text, np.uint8)
    for start in range(0, len(data), _SCAN_BYTES):
        block = data[start : start + _SCAN_BYTES + 2]
        before = block[:-2]
        starts_cell = (before == ord(layout.separator)) | (before <= ord('"'))
        if (starts_cell & (block[1:-1] == ord("0")) & (block[2:] - ord("0") < 10)).any():
            return True
    return text[:1] == b"0" and text[1:2].isdigit()


def _careful_pieces(file: BinaryIO, lines: int, layout: Layout) -> Iterator[pl.DataFrame]:
    """The rest of the file, which has `lines` lines before it."""
    width, schema = len(layout.header), text_schema(len(layout.header))
    rows: list[list[str]] = []
    with io.TextIOWrapper(file, "utf-8", newline="") as text:
        marked = (_mark_quoted_na(line, layout) if '"NA"' in line else line for line in text)
        reader = records((line if line.strip() else line.lstrip(" ") for line in marked), layout.separator, True)
        line = lines + 1
        try:
            for row in reader:
                if any(map(str.strip, row)) or (width == 1 and len(row) == 1):
                    if len(row) > width or any(map(str.strip, row[layout.named :])):
                        raise _too_long(line, row, layout)
                    rows.append(row + [""] * (width - len(row)))
                if len(rows) * width >= _PIECE_CELLS:
                    yield _piece(rows, schema)
                    rows = []
                line = lines + reader.line_num + 1
        except csv.Error:
            raise unreadable(
                f"Line {line:,} has a quotation mark that is not closed at the end of its cell."
                ' Close it, and write a quotation mark inside a cell as "".'
            ) from None
    yield _piece(rows, schema)


def _piece(rows: list[list[str]], schema: dict[str, pl.DataType]) -> pl.DataFrame:
    piece = pl.DataFrame(rows, schema, orient="row")
    return piece if piece.width == 1 else piece.select(pl.when(pl.all() != "").then(pl.all()))


def _mark_quoted_na(text: str, layout: Layout) -> str:
    edge = rf"[^{re.escape(layout.separator)}\r\n ]"
    return re.sub(rf'"NA"(?<!{edge}"NA")(?!{edge})', QUOTED_NA, text)


def _too_long(line: int, row: list[str], layout: Layout) -> InvalidInputError:
    detail = (
        f"Line {line:,} has {len(row):,} cells, ending in {quote(row[-1])}, but the header has"
        f" {layout.named:,}. Put quotes around a cell that holds {quote(layout.separator)}, or name each one."
    )
    return InvalidInputError("uneven_rows", detail)
