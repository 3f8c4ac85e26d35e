"""The shapes that a column arrives in, and what can be asked of any of them."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.counting import count_codes
from models.tables.cells import EXACT_INTEGERS
from models.tables.dates import Order
from models.tables.numbers import Marks, Notation

NO_ROWS = np.empty(0, np.intp)

_SAMPLE = 100
_SPREAD = np.sort(np.arange(_SAMPLE) * (5**0.5 - 1) / 2 % 1)
"""Places from 0 to 1. Steps of the golden ratio cover a column evenly, and keep time with no pattern in its rows."""


@dataclass(frozen=True)
class Coded:
    """A column as its distinct cells (None for a gap) and, for each row, the position of its cell."""

    values: list[Any]
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)


class Packed(ABC):
    """Cells as a file holds them, outside Python, where a million can be worked on at once."""

    marks: Marks | None
    """What the reader saw, if the file has no types and these cells are its text."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def coded(self) -> Coded: ...

    @abstractmethod
    def take(self, rows: Ints) -> "Packed": ...

    @abstractmethod
    def cells(self) -> list[Any]: ...

    @abstractmethod
    def matching(self, pattern: str) -> Bools: ...

    @abstractmethod
    def usual_numbers(self, notation: Notation) -> Floats:
        """A short cut to `notation.read` for cells of the usual forms. The others are NaN."""

    @abstractmethod
    def usual_days(self, order: Order | None) -> Floats:
        """The same for `to_days`."""


Column: TypeAlias = Floats | Ints | Coded | Packed | list[Any]
"""Numbers (NaN for a gap), coded cells, a file's cells, or cells as JSON gave them."""


def file_marks(column: Column) -> Marks | None:
    """What the reader saw, if the column is a file's untyped text."""
    return column.marks if isinstance(column, Packed) else None


def as_coded(column: Column) -> Coded:
    """The column by its distinct cells. Whole numbers in an array come out as integers."""
    if isinstance(column, Coded):
        return column
    if isinstance(column, Packed):
        return column.coded()
    if isinstance(column, np.ndarray):
        distinct, codes = _distinct(column)
        return Coded([_plain(value) for value in distinct.tolist()], codes)
    kinds = set(map(type, column))
    keys = column
    if kinds & {list, dict} or (bool in kinds and kinds & {int, float}):
        # Lists cannot be keys, and to a dictionary true is 1.
        keys = [(type(cell), None if isinstance(cell, list | dict) else cell) for cell in column]
    cells = dict(zip(keys, column, strict=True)) if keys is not column else dict.fromkeys(column)
    positions = {key: position for position, key in enumerate(cells)}
    codes = np.fromiter(map(positions.__getitem__, keys), np.int32, len(column))
    return Coded(list(cells if keys is column else cells.values()), codes)


def as_cells(column: Column) -> list[Any]:
    """The column as JSON values, with None for what JSON cannot hold."""
    if isinstance(column, Coded):
        return list(map(column.values.__getitem__, column.codes.tolist()))
    if isinstance(column, Packed):
        return column.cells()
    cells = column.tolist() if isinstance(column, np.ndarray) else column
    return [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in cells]


def take(column: Column, rows: Ints) -> Column:
    """Some rows of a column."""
    if isinstance(column, Coded):
        present, codes = np.unique(column.codes[rows], return_inverse=True)
        return Coded(list(map(column.values.__getitem__, present.tolist())), codes)
    if isinstance(column, list):
        return list(map(column.__getitem__, rows.tolist()))
    return column.take(rows)


def cells_at(column: Column, rows: Ints) -> list[Any]:
    """Some cells as they were written, for messages."""
    cells = take(column, rows)
    if isinstance(cells, np.ndarray):
        return list(map(_plain, cells.tolist()))
    return cells if isinstance(cells, list) else as_cells(cells)


def sample(column: Column, rows: Ints | None = None) -> list[Any]:
    """A hundred cells from all over a column, or from among its `rows`."""
    count = len(column if rows is None else rows)
    places = np.arange(count) if count <= _SAMPLE else (_SPREAD * count).astype(np.intp)
    return cells_at(column, places if rows is None else rows[places])


def matching(column: Column, pattern: str) -> Bools:
    """Which cells are text in which `pattern` is found. Python and polars must agree on what it means."""
    if isinstance(column, Packed):
        return column.matching(pattern)
    if isinstance(column, np.ndarray):
        return np.zeros(len(column), bool)
    coded, search = as_coded(column), re.compile(pattern).search
    return np.array([isinstance(cell, str) and bool(search(cell)) for cell in coded.values], bool)[coded.codes]


def _distinct(numbers: np.ndarray) -> tuple[np.ndarray, Ints]:
    """`np.unique` with its inverse; by counting, not sorting, for small whole numbers such as labels."""
    if len(numbers) > 500 and numbers.min() >= 0 and (largest := numbers.max()) < 65_536:
        whole = numbers.astype(np.intp, copy=False)
        if whole is numbers or (whole == numbers).all():
            present = count_codes(whole, int(largest) + 1) > 0
            return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1).take(whole)
    distinct, codes = np.unique(numbers, return_inverse=True)
    return distinct, codes


def _plain(number: float) -> float | None:
    if number != number:
        return None
    return int(number) if abs(number) < EXACT_INTEGERS and number == int(number) else number
