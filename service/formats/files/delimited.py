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
from service.formats.files.dialect import Layout, find_layout, records
from service.formats.files.faults import unreadable
from service.formats.files.grid import Grid, read_grid, text_schema
from service.formats.files.hints import Hints
from service.formats.files.numbers import QUOTED_NA
from service.formats.files.table import FileTable
from service.formats.files.unpack import chunks

PIECE_BYTES = 4 << 20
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


def _pieces(path: Path, layout: Layout) -> Iterator[pl.DataFrame]:
    offset, lines = layout.offset, layout.lines
    with path.open("rb") as file:
        file.seek(offset)
        while text := _whole_rows(file):
            count = _count(text, b"\n")
            piece = _quick_piece(text, count, layout)
            if piece is None:
                file.seek(offset)
                yield from _careful_pieces(file, lines, layout)
                return
            yield piece
            offset, lines = offset + len(text), lines + count


def _whole_rows(file: BinaryIO) -> bytes:
    """The next piece, up to the end of a line that is outside quotes if one is near."""
    parts = [file.read(PIECE_BYTES), file.readline(PIECE_BYTES)]
    quotes = sum(_count(part, b'"') for part in parts)
    while quotes % 2 and len(parts) < 1000 and (line := file.readline(1 << 16)):
        parts.append(line)
        quotes += line.count(b'"')
    if parts[-1] and not parts[-1].endswith(b"\n"):
        parts.append(file.readline())
    return b"".join(parts)


def _quick_piece(text: bytes, lines: int, layout: Layout) -> pl.DataFrame | None:
    """The piece as polars reads it; None if polars refuses it or could misread it."""
    separator, width = layout.separator.encode(), len(layout.header)
    is_sparse = lines * width > len(text) + _PIECE_CELLS
    if is_sparse or (b"\r" in text and _LONE_RETURN.search(text)):
        return None
    if b'"' in text:
        if (
            separator != b" "
            and b' "' in text
            and any(start + b' "' in text for start in (separator, b"\n", b" "))
        ):
            return None
        if b'"NA"' in text:
            text = _mark_quoted_na(text.decode(), layout).encode()
    # A first row of our own sets the width, and keeps polars from taking the text for a compressed file.
    text = b"".join((separator * (width - 1), b"\n", text, b"" if text.endswith(b"\n") else b"\n"))
    try:
        piece = pl.read_csv(text, has_header=False, separator=layout.separator, schema=text_schema(width))
    except pl.exceptions.PolarsError:
        return None
    is_too_long = any(piece[:, at].null_count() < piece.height for at in range(layout.named, width))
    return None if is_too_long else piece.slice(1)


def _careful_pieces(file: BinaryIO, lines: int, layout: Layout) -> Iterator[pl.DataFrame]:
    """The rest of the file, which has `lines` lines before it."""
    width, schema = len(layout.header), text_schema(len(layout.header))
    rows: list[list[str]] = []
    with io.TextIOWrapper(file, "utf-8", newline="") as text:
        marked = (_mark_quoted_na(line, layout) if '"NA"' in line else line for line in text)
        reader = records(
            (line if line.strip() else line.lstrip(" ") for line in marked), layout.separator, True
        )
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


def _piece(rows: list[list[str]], schema: pl.Schema) -> pl.DataFrame:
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
