"""The three shapes that a column arrives in, and the ways to read any of them."""

import contextlib
import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from models.arrays import Floats, Ints
from models.tables.cells import to_number

NO_ROWS = np.empty(0, np.intp)


@dataclass(frozen=True)
class Coded:
    """A column as its distinct cells (None for a gap) and, for each row, the position of its cell."""

    values: list[Any]
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)


Column: TypeAlias = Floats | Ints | Coded | list[Any]
"""Numbers (NaN for a gap), coded cells, or cells as JSON gave them."""


def as_coded(column: Column) -> Coded:
    """The column by its distinct cells. Whole numbers in an array come out as integers."""
    if isinstance(column, Coded):
        return column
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


def as_numbers(column: Column) -> tuple[Floats, Ints]:
    """The column as numbers with NaN for gaps, and the rows (NaN too) whose cells are not numbers."""
    if isinstance(column, np.ndarray):
        return column.astype(np.float64, copy=False), NO_ROWS
    if isinstance(column, list) and set(map(type, column)) <= {int, float, type(None)}:
        with contextlib.suppress(OverflowError):
            return np.array(column, np.float64), NO_ROWS
    coded = as_coded(column)
    numbers = [to_number(value) for value in coded.values]
    unreadable = np.array([number is None for number in numbers], bool)
    return np.array(numbers, np.float64)[coded.codes], np.flatnonzero(unreadable[coded.codes])


def as_cells(column: Column) -> list[Any]:
    """The column as JSON values, with None for what JSON cannot hold."""
    if isinstance(column, Coded):
        return list(map(column.values.__getitem__, column.codes.tolist()))
    cells = column.tolist() if isinstance(column, np.ndarray) else column
    return [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in cells]


def cell_at(column: Column, row: int) -> Any:
    """One cell, for a message."""
    if isinstance(column, Coded):
        return column.values[column.codes[row]]
    return _plain(column[row].item()) if isinstance(column, np.ndarray) else column[row]


def _distinct(numbers: np.ndarray) -> tuple[np.ndarray, Ints]:
    """`np.unique` with its inverse; by counting, not sorting, for small whole numbers such as labels."""
    if len(numbers) > 1000 and numbers.min() >= 0 and numbers.max() < 65_536:
        whole = numbers.astype(np.intp, copy=False)
        if whole is numbers or (whole == numbers).all():
            present = np.bincount(whole) > 0
            return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[whole]
    distinct, codes = np.unique(numbers, return_inverse=True)
    return distinct, codes


def _plain(number: float) -> float | None:
    if number != number:
        return None
    return int(number) if abs(number) < 2**53 and number == int(number) else number
