"""CSV and its kin, a piece at a time.

polars reads them, twenty times as fast as Python's reader. That takes over from the first piece that polars refuses
or would misread, as with a stray quotation mark, and names the line if the fault is real.
"""

import csv
import functools
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from models.arrays import Ints
from models.errors import InvalidInputError, quote
from models.tables.cells import EXACT_INTEGERS
from service.formats.files.dialect import Layout, find_layout, records
from service.formats.files.faults import unreadable
from service.formats.files.grid import Grid, Piece, read_grid, text_schema
from service.formats.files.hints import Hints
from service.formats.files.table import FileTable, Origin
from service.formats.files.unpack import chunks

PIECE_BYTES = 4 << 20
_SCAN_BYTES = 1 << 17  # Stays in the processor's cache.
_PIECE_CELLS = 500_000
_LONGEST_CELL_LINES = 1_000
_LONE_RETURN = re.compile(rb"\r(?!\n)")


def read_delimited(path: Path, hints: Hints) -> FileTable:
    """The table in a UTF-8 file."""
    layout = find_layout(path, hints)
    line_ends, quotes_na = 0, False
    for chunk in chunks(path):
        line_ends += _count(chunk, b"\n") + _count(chunk, b"\r")
        quotes_na = quotes_na or (b'"' in chunk and b'"NA"' in chunk)
    origin = Origin(layout.header_line, separator=layout.separator)
    pieces = functools.partial(_pieces, path, layout, quotes_na)
    return read_grid(Grid(origin, layout.header, layout.head, pieces, line_ends + 1, na_is_gap=not quotes_na), hints)


def _count(text: bytes, byte: bytes) -> int:
    """`text.count(byte)`, several times faster."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == byte[0])) if byte in text else 0


def _pieces(path: Path, layout: Layout, quotes_na: bool, numeric: set[str]) -> Iterator[Piece]:
    offset, lines = layout.offset, layout.lines
    with path.open("rb") as file:
        file.seek(offset)
        while text := _whole_rows(file):
            size, line_ends = len(text), _count(text, b"\n")
            if quotes_na:
                text = _without_bare_na(text.decode(), layout).encode()
            cells = _quick_cells(text, layout, list(numeric)) if _suits_polars(text, line_ends, layout) else None
            if cells is None:
                file.seek(offset)
                with io.TextIOWrapper(file, "utf-8", newline="") as rest:
                    blanked = (_without_bare_na(line, layout) for line in rest)
                    yield from _careful_pieces(blanked if quotes_na else rest, lines, layout)
                return
            if cells.height == line_ends + (not text.endswith(b"\n")):
                yield Piece(cells, np.arange(lines + 1, lines + 1 + cells.height, dtype=np.int32))
            else:
                yield Piece(_with_plain_line_ends(cells), lines + 1 + _lines_before(cells))
            offset, lines = offset + size, lines + line_ends


def _whole_rows(file: BinaryIO) -> bytes:
    """The next piece, up to the end of a line that is outside quotes if one is near."""
    parts = [file.read(PIECE_BYTES), file.readline()]
    quotes = sum(_count(part, b'"') for part in parts)
    while quotes % 2 and len(parts) < _LONGEST_CELL_LINES and (line := file.readline()):
        parts.append(line)
        quotes += line.count(b'"')
    return b"".join(parts)


def _without_bare_na(text: str, layout: Layout) -> str:
    """R quotes the text "NA", and writes a gap bare. Neither reader tells which it met, so the gaps are emptied."""
    edge = rf"[^{re.escape(layout.separator)}\r\n]"
    empty = '""' if layout.separator == " " or len(layout.header) == 1 else ""
    return re.sub(rf'("[^"]*")|(?<!{edge})NA(?!{edge})', lambda found: found[1] or empty, text)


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


def _quick_cells(text: bytes, layout: Layout, floats: list[str]) -> pl.DataFrame | None:
    """The piece as polars reads it, with `floats` parsed at once if their text could tell no more."""
    if floats and not _has_leading_zero(text, layout):
        cells = _read(text, layout, floats)
        if cells is not None and _floats_tell_all([cells[key] for key in floats]):
            return cells
    return _read(text, layout, [])


def _read(text: bytes, layout: Layout, floats: list[str]) -> pl.DataFrame | None:
    """None if polars refuses the piece, or a row is too long."""
    separator, width = layout.separator, len(layout.header)
    # A first row of our own sets the width, and keeps polars from taking the text for a compressed file.
    text = b"".join((separator.encode() * (width - 1), b"\n", text, b"" if text.endswith(b"\n") else b"\n"))
    schema = text_schema(width) | dict.fromkeys(floats, pl.Float64())
    gaps = dict.fromkeys(floats, "NA") if floats and b"N" in text else None
    try:
        cells = pl.read_csv(text, has_header=False, separator=separator, schema=schema, null_values=gaps)
    except pl.exceptions.PolarsError:
        return None
    is_too_long = any(cells[:, at].null_count() < cells.height for at in range(layout.named, width))
    return None if is_too_long else cells.slice(1)


def _floats_tell_all(columns: list[pl.Series]) -> bool:
    """Not if an integer may have been rounded, or a row of NA would now pass for an empty one."""
    extremes = np.array([(column.min(), column.max()) for column in columns], np.float64)
    if (np.abs(extremes) >= EXACT_INTEGERS).any():
        return False
    if not all(column.has_nulls() for column in columns):
        return True
    return not pl.DataFrame(columns).select(pl.all_horizontal(pl.all().is_null()).any()).item()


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


def _lines_before(cells: pl.DataFrame) -> Ints:
    """For each row of a piece in which some cells have several lines, how many lines come before it."""
    breaks = pl.selectors.string().str.count_matches("\n", literal=True)
    lines = cells.select(pl.sum_horizontal(breaks, pl.repeat(1, pl.len()))).to_series().to_numpy()
    before: Ints = (np.cumsum(lines) - lines).astype(np.int32)
    return before


def _with_plain_line_ends(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.with_columns(pl.selectors.string().str.replace_all("\r\n", "\n", literal=True))


def _careful_pieces(text: Iterable[str], lines_before: int, layout: Layout) -> Iterator[Piece]:
    """The rest of the file as Python reads it."""
    width = len(layout.header)
    rows: list[list[str]] = []
    lines: list[int] = []
    reader = records((line if line.strip() else line.lstrip(" ") for line in text), layout.separator, strict=True)
    line = lines_before + 1
    try:
        for row in reader:
            if any(map(str.strip, row)) or (width == 1 and len(row) == 1):
                if len(row) > width or any(map(str.strip, row[layout.named :])):
                    raise _too_long(line, row, layout)
                rows.append(row + [""] * (width - len(row)))
                lines.append(line)
            if len(rows) * width >= _PIECE_CELLS:
                yield _piece(rows, lines, width)
                rows, lines = [], []
            line = lines_before + reader.line_num + 1
    except csv.Error:
        raise unreadable(
            f"Line {line:,} has a quotation mark that is not closed at the end of its cell."
            ' Close it, and write a quotation mark inside a cell as "".'
        ) from None
    yield _piece(rows, lines, width)


def _piece(rows: list[list[str]], lines: list[int], width: int) -> Piece:
    cells = _with_plain_line_ends(pl.DataFrame(rows, text_schema(width), orient="row"))
    return Piece(
        cells if width == 1 else cells.select(pl.when(pl.all() != "").then(pl.all())), np.array(lines, np.int32)
    )


def _too_long(line: int, row: list[str], layout: Layout) -> InvalidInputError:
    detail = (
        f"Line {line:,} has {len(row):,} cells, ending in {quote(row[-1])}, but the header has"
        f" {layout.named:,}. Put quotes around a cell that holds {quote(layout.separator)}, or name each one."
    )
    return InvalidInputError("uneven_rows", detail)
