"""Typed features, and rows of them."""

import functools
import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import ConfigDict, Field

from models.arrays import Floats, Ints, Json
from models.checked import Checked
from models.tables.cells import BOOLEANS, Label, Matcher, is_gap, spelling
from models.tables.columns import Column, as_coded, take
from models.tables.dates import Order, to_days
from models.tables.numbers import PLAIN, Notation
from models.tables.values import FEW_CELLS, Values, as_days, as_numbers, convert

FeatureType: TypeAlias = Literal["number", "category", "date"]

MISSING_LEVEL = "(missing)"
OTHER_LEVEL = "(other)"
GAP, UNKNOWN = -1, -2


class Feature(Checked):
    """A column that a model reads, with what training learnt about reading it."""

    model_config = ConfigDict(frozen=True)

    name: str
    """The column's name."""
    levels: Annotated[list[Label], Field(min_length=1)] | None = None
    """A category's levels; null for a number or a date."""
    unseen: Annotated[int, Field(ge=0)] | None = None
    """The code that an unseen level gets: that of `(other)`, or one past the last level. Null if it is a fault."""
    notation: Notation = PLAIN
    """How a number is written."""
    is_date: bool = False
    """Whether the numbers are days since 1970-01-01 UTC."""
    date_order: Order | None = None
    """Whether the day or the month comes first, if training had to know."""
    gaps: list[Label] = []
    """The values that mean a gap here, besides those that do so in every column."""
    low: float | None = None
    """The least number in training, if that is known."""
    high: float | None = None
    """The greatest."""

    @property
    def type(self) -> FeatureType:
        if self.levels is not None:
            return "category"
        return "date" if self.is_date else "number"

    def describe(self) -> Json:
        if self.levels is None:
            return {"name": self.name, "type": self.type}
        return {"name": self.name, "type": self.type, "levels": self.levels}

    def numbers(self, column: Column) -> Values:
        """A number or date feature's values in a column."""
        numbers, unreadable = as_days(column, self.date_order) if self.is_date else as_numbers(column, self.notation)
        for gap in self.gap_numbers:
            numbers = np.where(numbers == gap, np.nan, numbers)
        if len(unreadable) and (self.gaps or self.is_flag):
            numbers[unreadable], still = convert(take(column, unreadable), self._read_word)
            unreadable = unreadable[still]
        return Values(numbers, unreadable)

    def code(self, cell: Any) -> int:
        """The position of a cell's level, or else GAP, `unseen` or UNKNOWN."""
        if self.gaps and self._gap_matcher.find(cell) is not None:
            return GAP
        if (found := self.matcher.find(cell)) is not None:
            return found
        if is_gap(cell):
            return GAP
        return self.unseen if self.unseen is not None and isinstance(cell, Label) else UNKNOWN

    def codes(self, column: Column) -> Ints:
        """`code` for each cell of a column."""
        if isinstance(column, list) and len(column) <= FEW_CELLS:
            return np.array(list(map(self.code, column)), np.int32)
        coded = as_coded(column)
        return np.array(list(map(self.code, coded.values)), np.int32)[coded.codes]

    @functools.cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.levels or [])

    @functools.cached_property
    def _gap_matcher(self) -> Matcher:
        return Matcher(self.gaps)

    @functools.cached_property
    def gap_numbers(self) -> list[float]:
        values = (to_days(gap, self.date_order) if self.is_date else self.notation.read(gap) for gap in self.gaps)
        return [value for value in values if value is not None]

    @property
    def is_flag(self) -> bool:
        return (self.low, self.high) == (0, 1) and not self.is_date

    def _read_word(self, cell: Any) -> float | None:
        """The words that a number can be: one of its `gaps` or, for a 0/1 flag, true or false."""
        if self._gap_matcher.find(cell) is not None:
            return math.nan
        return BOOLEANS.get(spelling(cell).lower()) if self.is_flag and isinstance(cell, str | bool) else None


@dataclass(slots=True)
class Frame:
    """Rows of features, feature by feature: the number features' values, and the categories' codes.

    Each part is a features × rows array, or a list of columns.
    """

    numbers: Floats | list[Floats]
    codes: Ints | list[Ints]
    rows: int
    gaps: bool
    """Whether `numbers` may hold NaN."""

    def take(self, rows: slice | Ints) -> "Frame":
        count = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        return Frame(_take(self.numbers, rows), _take(self.codes, rows), count, self.gaps)


def slots(features: list[Feature]) -> list[int]:
    """Each feature's position within its part of a Frame."""
    counts = [0, 0]
    positions = []
    for feature in features:
        positions.append(counts[feature.levels is None])
        counts[feature.levels is None] += 1
    return positions


def _take(part: Any, rows: slice | Ints) -> Any:
    if isinstance(part, np.ndarray):
        return part[:, rows]
    return [column[rows] for column in part]
