"""Whole columns as numbers or as days. Each cell means what `Notation.read` or `to_days` says it does."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from models.arrays import Floats, Ints
from models.tables.columns import NO_ROWS, Coded, Column, Packed, as_coded, file_marks, matching, sample, take
from models.tables.dates import Order, orders_shown, to_days
from models.tables.numbers import (
    PLAIN,
    Mark,
    Marks,
    Notation,
    either_way_pattern,
    is_currency,
    marks_shown,
    telling_pattern,
)

FEW_CELLS = 64
"""So few are read one by one, since any step on arrays would cost more."""

_MANY_CELLS = 50_000  # From here up, packing JSON's text pays even if polars has to be imported first.
_NUMBER_TYPES = {int, float, type(None)}
_THREE_DIGITS_TWICE = "[.,][0-9]{3}[.,]"
_DAY_OVER_12 = {"dmy": r"^\s*(?:1[3-9]|[23][0-9])[-/.]", "mdy": r"^\s*[0-9]{1,2}[-/.](?:1[3-9]|[23][0-9])[-/.]"}


class Values(NamedTuple):
    numbers: Floats
    """NaN for a gap, and for a cell that cannot be read."""
    unreadable: Ints
    """The rows of those cells."""


def plain_numbers(column: Column) -> Floats | None:
    """The column as an array, if it holds only stored numbers and gaps."""
    if isinstance(column, np.ndarray):
        return column.astype(np.float64, copy=False)
    if isinstance(column, list) and set(map(type, column)) <= _NUMBER_TYPES:
        with contextlib.suppress(OverflowError):
            return np.array(column, np.float64)
    return None


def packed(column: Column) -> Column:
    """The same cells, packed if they are a long list of text."""
    if isinstance(column, list) and len(column) > _MANY_CELLS and set(map(type, column)) - {type(None)} == {str}:
        from models.tables.series import pack

        with contextlib.suppress(UnicodeEncodeError):  # Half a surrogate pair, which only Python can hold.
            return pack(column)
    return column


def as_numbers(column: Column, notation: Notation = PLAIN) -> Values:
    """A column's numbers. In a text file, a decimal mark that its own cells show comes before that of `notation`."""
    if (numbers := plain_numbers(column)) is not None:
        return Values(numbers, NO_ROWS)
    unclear = NO_ROWS
    if marks := file_marks(column):
        mark, unclear = settle_mark(column, _as_trained(marks, notation))
        notation = Notation(sign=notation.sign, mark=mark, points_group=mark == ",")
    values = convert(column, notation.read, lambda cells: cells.usual_numbers(notation))
    if len(unclear):
        values.numbers[unclear] = np.nan
        return Values(values.numbers, np.union1d(values.unreadable, unclear))
    return values


def _as_trained(marks: Marks, notation: Notation) -> Marks:
    """What 1.234 and 1,234 mean in a file's column, given how training saw the column written."""
    if marks.is_given:
        return marks
    if is_currency(notation.sign):
        return Marks(notation.mark, stores_numbers=marks.stores_numbers)
    if notation.mark == ".":
        return marks
    if notation.points_group or marks.doubted:
        return Marks(",", doubted="" if notation.points_group and not marks.stores_numbers else ".")
    return marks if marks.decimal == "," else replace(marks, doubted=",")


def as_days(column: Column, order: Order | None) -> Values:
    """A column's dates. Without an `order`, a text file may show its own."""
    if order is None and file_marks(column) and len(shown := orders_in(column)) == 1:
        (order,) = shown
    return convert(column, functools.partial(to_days, order=order), lambda cells: cells.usual_days(order))


def convert(
    column: Column, read: Callable[[Any], float | None], short_cut: Callable[[Packed], Floats] | None = None
) -> Values:
    """`read` on each distinct cell that `short_cut` leaves."""
    if isinstance(column, list) and len(column) <= FEW_CELLS:
        found = list(map(read, column))
        unreadable = np.flatnonzero([number is None for number in found]) if None in found else NO_ROWS
        return Values(np.array(found, np.float64), unreadable)
    column = packed(column)
    if short_cut and isinstance(column, Packed) and len(column) > FEW_CELLS:
        numbers = short_cut(column)
        rest = np.flatnonzero(np.isnan(numbers))
        numbers[rest], unreadable = convert(take(column, rest), read)
        return Values(numbers, rest[unreadable])
    coded = as_coded(column)
    if short_cut and isinstance(distinct := packed(coded.values), Packed):
        numbers, unreadable = convert(distinct, read, short_cut)
    else:
        found = list(map(read, coded.values))
        numbers, unreadable = np.array(found, np.float64), np.flatnonzero([number is None for number in found])
    return Values(numbers[coded.codes], _rows_of(coded, unreadable))


def settle_mark(column: Column, marks: Marks) -> tuple[Mark, Ints]:
    """A column's decimal mark, which its cells show or else `marks` gives, and the rows that stay unclear."""
    shown = marks_shown(sample(column))
    if not shown:
        telling = matching(column, f"{telling_pattern('.,')}|{_THREE_DIGITS_TWICE}")
        shown = marks_shown(sample(column, np.flatnonzero(telling)))
    mark: Mark = "," if shown[","] > shown["."] else "."
    if len(shown) > 1:
        doubted = ".,"
    elif shown:
        doubted = "." if mark == "," and marks.stores_numbers else ""
    else:
        mark, doubted = "." if "," in marks.doubted else marks.decimal, marks.doubted
    return mark, np.flatnonzero(matching(column, either_way_pattern(doubted))) if doubted else NO_ROWS


def orders_in(column: Column) -> dict[Order, Ints]:
    """The orders of day and month that a column shows, each with the rows that show it."""
    found: dict[Order, Ints] = {}
    for pattern in _DAY_OVER_12.values():
        rows = np.flatnonzero(matching(column, pattern))
        found |= dict.fromkeys(orders_shown(sample(column, rows)[:10]), rows)
    return found


def _rows_of(coded: Coded, positions: Ints) -> Ints:
    """The rows whose cells are at these positions among the distinct ones."""
    if not len(positions):
        return NO_ROWS
    chosen = np.zeros(len(coded.values), bool)
    chosen[positions] = True
    return np.flatnonzero(chosen[coded.codes])
