"""Typed features, and rows of them."""

import functools
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field

from models.arrays import Floats, Ints, Json
from models.checked import Checked
from models.tables.cells import Label, Matcher, is_gap
from models.tables.columns import Column, as_coded, as_numbers

MISSING_LEVEL = "(missing)"
GAP, UNKNOWN = -1, -2


class Feature(Checked):
    """A column that a model reads: a category if it has `levels`, otherwise a number."""

    model_config = ConfigDict(frozen=True)

    name: str
    """The column's name."""
    levels: Annotated[list[Label], Field(min_length=1)] | None = None
    """A category's levels; null for a number."""
    unseen: Annotated[int, Field(ge=0)] | None = None
    """The code that an unseen level gets: that of `(other)`, or one past the last level. Null if it is a fault."""
    is_date: bool = False
    """Whether the numbers are days since 1970-01-01 UTC."""
    low: float | None = None
    """The least number in training, if that is known."""
    high: float | None = None
    """The greatest."""

    @property
    def type(self) -> Literal["number", "category", "date"]:
        if self.levels is not None:
            return "category"
        return "date" if self.is_date else "number"

    @functools.cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.levels or [])

    def describe(self) -> Json:
        if self.levels is None:
            return {"name": self.name, "type": self.type}
        return {"name": self.name, "type": "category", "levels": self.levels}

    def numbers(self, column: Column) -> tuple[Floats, Ints]:
        """A column's values with NaN for gaps, and the rows (NaN too) that cannot be read."""
        return as_numbers(column)

    def code(self, cell: Any) -> int:
        """The position of a cell's level, or GAP or UNKNOWN."""
        found = self.matcher.find(cell)
        return found if found is not None else GAP if is_gap(cell) else UNKNOWN

    def codes(self, column: Column) -> Ints:
        """`code` for each cell of a column."""
        if isinstance(column, list) and len(column) <= 64:
            return np.array(list(map(self.code, column)), np.int32)
        coded = as_coded(column)
        return np.array(list(map(self.code, coded.values)), np.int32)[coded.codes]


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
