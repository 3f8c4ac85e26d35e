"""Rows of text cells, from a delimited file or a sheet, gathered into a table a piece at a time."""

import functools
import math
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl

from models.arrays import Floats
from models.errors import InvalidInputError, quote
from service.formats.files.header import HEAD_ROWS, column_names, name_the_unnamed
from service.formats.files.hints import Hints, among
from service.formats.files.numbers import Mark, proven_marks, quick_numbers
from service.formats.files.table import FileTable
from service.formats.files.text_columns import Reading, column_from_text, untouched

_FEW_CELLS = 1_000_000
_EITHER_MARK = (";", "\t", "|")
"""The separators that go with decimal commas as well as with points."""

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me|a)?:?|gesamt(summe)?:?|totaa?le?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    """A header and the rows below it."""

    header: list[str]
    pieces: Callable[[set[str]], Iterator[pl.DataFrame]]
    """The rows from the start, as text in columns named "0", "1", ...

    A column that is in the given set by then may come as floats, if its text would give just those.
    """

    most_rows: int
    separator: str | None
    """None for a sheet."""


def text_schema(width: int) -> dict[str, pl.DataType]:
    """The schema of a piece."""
    return dict.fromkeys(map(str, range(width)), pl.String())


def read_grid(grid: Grid, hints: Hints) -> FileTable:
    """The table. Columns of numbers are converted piece by piece, so their text is never held whole."""
    header = column_names(grid.header, hints.expected)
    needed = hints.needed(header) | {""}
    keys = {str(position): name for position, name in enumerate(header) if name in needed}
    kept, categories = among(hints.keep, header), among(hints.categories, header)
    found = _Gathered(grid, hints, list(keys), {key for key in keys if keys[key] in kept | categories})

    names = name_the_unnamed({at: name for at, name in enumerate(header) if name or found.has_cells(str(at))})
    table = FileTable(list(names.values()), found.rows)
    mark = found.mark
    if mark is None:
        texts = {key: text for key, text in found.texts.items() if keys[key] not in kept | categories}
        mark = _file_mark(pl.DataFrame(texts), grid) if grid.separator in _EITHER_MARK else None
    numbers, literal_na = among(hints.numbers, header), among(hints.literal_na, header)
    for position, name in names.items():
        key = str(position)
        if key in found.numbers:
            table.ready[name] = found.numbers[key]
        elif key in found.texts:
            reading = Reading(
                name,
                is_number=name in numbers,
                is_category=name in categories,
                na_is_gap=grid.separator is not None and name not in literal_na,
                mark=mark,
                may_group_with_points=grid.separator == ";",
                typed=grid.separator is None,
            )
            table.pending[name] = functools.partial(column_from_text, found.texts[key], reading)
            if name in kept:
                table.kept[name] = untouched(found.texts[key])
    _refuse_totals(found)
    return table


class _Gathered:
    """Each of `keys` as numbers or, if it is among `as_text` or has anything else in it, as text."""

    def __init__(self, grid: Grid, hints: Hints, keys: list[str], as_text: set[str]) -> None:
        self.rows = 0
        self.mark: Mark | None = None
        self.last_row: tuple[object, ...] = ()
        width = len(grid.header)
        room = min(grid.most_rows, hints.max_bytes // width, hints.max_rows or grid.most_rows)
        # Pages that are never written take no memory.
        numbers = {key: np.empty(room) for key in keys if key not in as_text}
        texts: dict[str, list[pl.Series]] = {key: [] for key in as_text}
        late: set[str] = set()
        numeric: set[str] = set()
        pieces = _filled_pieces(grid, numeric)
        for piece in _one_ahead(pieces) if room * width > _FEW_CELLS else pieces:
            start, self.rows = self.rows, self.rows + piece.height
            hints.check_rows(self.rows)
            hints.check_bytes(self.rows * width)
            if start == 0:
                self.mark = _file_mark(piece.head(HEAD_ROWS).drop(as_text), grid)
            parsed = quick_numbers(pl.DataFrame([piece[key] for key in numbers]), self.mark)
            for key in list(numbers):
                if key in parsed:
                    numbers[key][start : self.rows] = parsed[key]
                    continue
                del numbers[key]
                numeric.discard(key)
                if start:
                    late.add(key)
                else:
                    texts[key] = []
            if start == 0 and self.mark == ".":
                numeric.update(numbers)
            for key, parts in texts.items():
                parts.append(piece[key])
            self.last_row = piece.row(-1)
        for piece in _filled_pieces(grid, set()) if late else ():
            for key in late:
                texts.setdefault(key, []).append(piece[key])
        self.numbers: dict[str, Floats] = {key: array[: self.rows] for key, array in numbers.items()}
        self.texts = {key: pl.concat(parts or [pl.Series(dtype=pl.String)]) for key, parts in texts.items()}

    def has_cells(self, key: str) -> bool:
        if key in self.numbers:
            return not np.isnan(self.numbers[key]).all()
        return not _is_blank(self.texts[key]).all()


def _file_mark(cells: pl.DataFrame, grid: Grid) -> Mark | None:
    """The decimal mark of the file as a whole; None if it is in doubt."""
    if grid.separator in _EITHER_MARK:
        proven = proven_marks(cells)
        return proven.pop() if len(proven) == 1 else None
    has_commas = "," in "".join(cell for column in cells.to_dict(as_series=False).values() for cell in column if cell)
    return None if has_commas and "," in proven_marks(cells) else "."


def _one_ahead(pieces: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same pieces, each read on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, pieces, None)
        while (piece := coming.result()) is not None:
            coming = thread.submit(next, pieces, None)
            yield piece


def _filled_pieces(grid: Grid, numeric: set[str]) -> Iterator[pl.DataFrame]:
    """The pieces without their empty rows. In a file of one column, "" is a gap and not an empty row."""
    for piece in grid.pieces(numeric):
        empty = _is_blank(piece.to_series())
        if piece.width == 1 and grid.separator and empty.any():
            empty &= piece.to_series().ne_missing("")
        for position in range(1, piece.width):
            if not empty.any():
                break
            empty &= _is_blank(piece.to_series(position))
        if not empty.all():
            yield piece.filter(~empty) if empty.any() else piece


def _is_blank(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() == "").fill_null(True) if cells.dtype == pl.String else cells.is_null()


def _refuse_totals(found: _Gathered) -> None:
    """Refuse a last row that is labelled as a total and holds one."""
    label = next(filter(_TOTAL.fullmatch, (cell.strip() for cell in found.last_row if isinstance(cell, str))), None)
    if label is None or found.rows < 3:
        return
    for numbers in found.numbers.values():
        if numbers[-1] and math.isclose(np.nansum(numbers[:-1]), numbers[-1], rel_tol=1e-4):
            detail = f"The last row, {quote(label)}, adds up the rows above it. Remove it from the file."
            raise InvalidInputError("totals_row", detail)
