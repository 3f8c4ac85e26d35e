"""Rows of text cells, from a delimited file or a sheet, gathered into a table a piece at a time.

Nothing here decides what a cell means. A column of plain numbers goes straight to an array, so that its text is never
held whole, and any other stays text.
"""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import polars as pl

from models.arrays import Floats, Ints
from models.tables.cells import EXACT_INTEGERS
from models.tables.columns import NO_ROWS, sample
from models.tables.numbers import Marks
from models.tables.series import SeriesColumn
from service.formats.files.header import column_names, name_the_unnamed
from service.formats.files.hints import Hints, among
from service.formats.files.marks import file_marks, marks_proven, may_hold_numbers, points_are_decimal
from service.formats.files.table import FileTable, Origin
from service.formats.files.totals import refuse_totals

_FEW_CELLS = 1_000_000  # Below this, reading ahead on a thread costs more than it saves.
_EITHER_MARK = (";", "\t", "|")
"""The separators that go with decimal commas as well as with points."""

_PLAIN_CELL = re.compile(r" *(NA|[-+]?(0|[1-9]\d*)?(\.\d*)?([eE][-+]?\d+)?) *")
_HAS_MARK = re.compile("[.,]")
_BARE_NA = ("NA", " NA", "NA ", " NA ")
_ROWS_TRIED = 10


class Piece(NamedTuple):
    cells: pl.DataFrame
    """Text, in columns named "0", "1", ..."""
    lines: Ints
    """Each row's number as an editor or a spreadsheet shows it."""


@dataclass(frozen=True)
class Grid:
    """A header and the rows below it."""

    origin: Origin
    header: list[str]
    head: Sequence[Sequence[str]]
    """The first rows."""
    pieces: Callable[[set[str]], Iterator[Piece]]
    """The rows from the start. A column that is in the given set by then may come as floats."""
    most_rows: int
    na_is_gap: bool
    """Whether NA is how the file writes an empty cell."""


class Gathered(NamedTuple):
    """A grid's columns by their keys, each either as numbers or as text."""

    numbers: dict[str, Floats]
    texts: dict[str, pl.Series]
    lines: Ints
    last_piece: pl.DataFrame


def text_schema(width: int) -> dict[str, pl.DataType]:
    """The schema of a piece."""
    return dict.fromkeys(map(str, range(width)), pl.String())


def read_grid(grid: Grid, hints: Hints) -> FileTable:
    header = column_names(grid.header, hints.expected)

    def keys(names: set[str]) -> set[str]:
        return {str(position) for position, name in enumerate(header) if name in names}

    kept, categories = hints.kept(header), keys(among(hints.categories, header))
    as_text = keys(kept | among(hints.decimal_commas, header)) | categories
    needed = keys(hints.needed(header) | {""})
    found, marks = _gather_with_marks(grid, hints, needed, as_text, keys(hints.used(header)) - categories)

    names = name_the_unnamed({at: name for at, name in enumerate(header) if name or _has_cells(found, str(at))})
    table = FileTable(list(names.values()), len(found.lines), found.lines, grid.origin, marks.decimal)
    literal_na = among(hints.literal_na, header)
    for position, name in names.items():
        if (key := str(position)) in found.numbers:
            table.ready[name] = found.numbers[key]
        elif key in found.texts:
            na_is_gap = grid.na_is_gap and name not in literal_na
            table.pending[name] = functools.partial(_text_column, found.texts[key], marks, na_is_gap)
            if name in kept or header[position] in kept:
                table.kept[name] = _untouched(found.texts[key])
    refuse_totals(table, [column for column in found.last_piece if column.name not in categories])
    return table


def _gather_with_marks(
    grid: Grid, hints: Hints, needed: set[str], as_text: set[str], judged: set[str]
) -> tuple[Gathered, Marks]:
    """The columns, and the file's decimal mark as the `judged` ones show it."""
    separator = grid.origin.separator
    head = {str(position): cells for position, cells in enumerate(zip_longest(*grid.head, fillvalue=""))}
    may_have_commas = separator in _EITHER_MARK
    if may_have_commas:
        judged = {key for key in judged if may_hold_numbers(head.get(key, ()))}
    proven = marks_proven(
        cells for key, cells in head.items() if key in judged and (may_have_commas or "," in "".join(cells))
    )
    plain = {key for key in needed - as_text if all(map(_PLAIN_CELL.fullmatch, head.get(key, ())[:_ROWS_TRIED]))}

    with_points = points_are_decimal(file_marks(separator, proven, hints.decimal))
    found = _gather(grid, hints, needed, plain, with_points)
    if may_have_commas:
        silent = [key for key in judged & found.texts.keys() if not _HAS_MARK.search("".join(head.get(key, ())))]
        proven |= marks_proven(_marked_cells(SeriesColumn(found.texts[key])) for key in silent)
    marks = file_marks(separator, proven, hints.decimal)
    if with_points and not points_are_decimal(marks):
        found = _gather(grid, hints, needed, plain, with_points=False)
    return found, marks


def _marked_cells(column: SeriesColumn) -> list[str]:
    return sample(column, np.flatnonzero(column.matching(_HAS_MARK.pattern)))


def _gather(grid: Grid, hints: Hints, needed: set[str], plain: set[str], with_points: bool) -> Gathered:
    """The `needed` columns: those among `plain` as numbers, unless one of their cells turns out not to be."""
    width = len(grid.header)
    room = min(grid.most_rows, hints.max_bytes // width, hints.max_rows or grid.most_rows)
    numbers = {key: np.empty(room) for key in plain}  # Pages that are never written take no memory.
    texts: dict[str, list[pl.Series]] = {key: [] for key in needed - plain}
    late: set[str] = set()
    numeric = set(plain) if with_points else set()
    lines, rows, cells = [NO_ROWS.astype(np.int32)], 0, pl.DataFrame()

    pieces = _filled_pieces(grid, numeric)
    for cells, piece_lines in _one_ahead(pieces) if room * width > _FEW_CELLS else pieces:
        start, rows = rows, rows + cells.height
        hints.check_rows(rows)
        hints.check_bytes(rows * width)
        lines.append(piece_lines)
        parsed = _plain_numbers([cells[key] for key in numbers], with_points)
        for key in numbers.keys() - parsed.keys():
            del numbers[key]
            numeric.discard(key)
            if start:
                late.add(key)
            else:
                texts[key] = []
        for key, values in parsed.items():
            numbers[key][start:rows] = values
        for key, parts in texts.items():
            parts.append(cells[key])

    # A column that was numbers at first has lost the text of its earlier pieces.
    for piece in _filled_pieces(grid, set()) if late else ():
        for key in late:
            texts.setdefault(key, []).append(piece.cells[key])
    whole = {key: pl.concat(parts or [pl.Series(dtype=pl.String)]) for key, parts in texts.items()}
    return Gathered({key: values[:rows] for key, values in numbers.items()}, whole, np.concatenate(lines), cells)


def _plain_numbers(columns: list[pl.Series], with_points: bool) -> dict[str, Floats]:
    """Those columns whose text says no more than their floats do: no code such as 007, no long integer, no word."""
    found = {column.name: column.to_numpy() for column in columns if column.dtype == pl.Float64}
    texts = pl.DataFrame([column for column in columns if column.name not in found])
    if not texts.width:
        return found
    texts = texts.select(pl.all().str.strip_chars(" "))
    casts = texts.select(pl.all().cast(pl.Float64, strict=False))
    is_padded = (pl.all() >= "00") & (pl.all() < "0:")  # In text order, what starts with 0 and another digit.
    is_telling = is_padded if with_points else is_padded | pl.all().str.contains(".", literal=True)
    telling = texts.select(is_telling.any()).row(0)
    for text, cast, tells in zip(texts, casts, telling, strict=True):
        refused = cast.null_count() - text.null_count()
        if tells or (refused and refused > text.is_in(["", "NA"]).sum()):
            continue
        if not (np.abs(values := cast.to_numpy()) >= EXACT_INTEGERS).any():
            found[cast.name] = values
    return found


def _text_column(text: pl.Series, marks: Marks, na_is_gap: bool) -> SeriesColumn:
    for written in _BARE_NA if na_is_gap else ():
        if (is_na := text.eq_missing(written)).any():
            text = text.set(is_na, None)
    return SeriesColumn(text, marks)


def _untouched(text: pl.Series) -> pl.Series:
    """A `keep` column: its text, or integers where they would be written the same."""
    integers = text.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.String).eq_missing(text).all() else text


def _one_ahead(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """The same pieces, each read on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, pieces, None)
        while (piece := coming.result()) is not None:
            coming = thread.submit(next, pieces, None)
            yield piece


def _filled_pieces(grid: Grid, numeric: set[str]) -> Iterator[Piece]:
    """The pieces without their empty rows. In a file of one column, "" is a gap and not an empty row."""
    for cells, lines in grid.pieces(numeric):
        empty = _is_blank(cells.to_series())
        if cells.width == 1 and grid.origin.separator and empty.any():
            empty &= cells.to_series().ne_missing("")
        for position in range(1, cells.width):
            if not empty.any():
                break
            empty &= _is_blank(cells.to_series(position))
        if not empty.any():
            yield Piece(cells, lines)
        elif not empty.all():
            yield Piece(cells.filter(~empty), lines[~empty.to_numpy()])


def _is_blank(cells: pl.Series) -> pl.Series:
    may_be_spaces = cells.dtype == pl.String and (cells < "!").any()
    return (cells.str.strip_chars() == "").fill_null(True) if may_be_spaces else cells.is_null()


def _has_cells(found: Gathered, key: str) -> bool:
    if key in found.numbers:
        return not np.isnan(found.numbers[key]).all()
    return not _is_blank(found.texts[key]).all()
