"""The factors whose effects are learnt as tables: a curve through knots, and a part of a date that recurs."""

import calendar
import functools
import itertools
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from models.arrays import Floats, Ints
from models.features.feature import MISSING_LEVEL, Feature
from models.terms.factors import Factor, Indicators, Placement, TrainingColumns
from models.terms.names import column_name, level_name
from models.terms.values import FeatureValues

MOST_KNOTS = 100
FARTHEST_KNOT = 1e290  # The distance from here to any finite number is still finite.

Part: TypeAlias = Literal["month", "weekday", "hour"]
PART_LABELS: dict[Part, list[str]] = {
    "month": list(calendar.month_abbr[1:]),
    "weekday": list(calendar.day_abbr),
    "hour": [f"{hour:02}" for hour in range(24)],
}
FIRST_WEEKDAY = 3  # 1 January 1970 was a Thursday.
CALENDAR_DAYS = 146_097  # The calendar repeats after so many days: 400 years, which is also a whole number of weeks.
HALF_SECOND = 0.5 / 86_400  # In days. A time on the hour may have been rounded to just before it.


class Curve(Factor):
    """Straight lines between knots, flat beyond the ends. It has a term for each knot, and a last one for a gap."""

    kind: Literal["curve"] = "curve"
    """The kind of factor."""
    knots: list[float] = Field(min_length=1, max_length=MOST_KNOTS)
    """In rising order."""

    @property
    def width(self) -> int:
        return len(self.knots) + 1

    def places(self, numbers: Floats) -> Floats:
        """Where each number lies among the knots: 2.5 is halfway from the third to the fourth. A gap stays NaN."""
        places = np.interp(numbers, self.knots, np.arange(len(self.knots)))
        return np.where(np.isnan(numbers), np.nan, np.minimum(places, len(self.knots) - 1))

    def at(self, numbers: Floats) -> Floats:
        """Its terms at these numbers: width × numbers."""
        nearness = 1 - np.abs(self.places(numbers) - np.arange(len(self.knots))[:, None])
        return np.vstack([np.fmax(nearness, 0), np.isnan(numbers)])

    def expand(self, values: FeatureValues) -> Floats:
        return self.at(values.numbers(self.feature))

    def names(self, feature: Feature) -> list[str]:
        return [level_name(feature.name, place) for place in (*map(repr, self.knots), MISSING_LEVEL)]

    def placements(self, columns: TrainingColumns) -> Sequence[Placement]:
        return [Placement(0.0, 1.0)] * self.width

    def suits(self, feature: Feature) -> bool:
        rising = all(low < high for low, high in itertools.pairwise(self.knots))
        return feature.levels is None and rising and max(map(abs, self.knots)) <= FARTHEST_KNOT


class Cycle(Indicators):
    """A date's month, weekday or hour, in UTC. A gap has no term."""

    kind: Literal["cycle"] = "cycle"
    """The kind of factor."""
    part: Part
    """Which part of the date."""

    @property
    def width(self) -> int:
        return len(PART_LABELS[self.part])

    def positions(self, values: FeatureValues) -> Ints:
        return date_part(self.part, values.numbers(self.feature))

    def names(self, feature: Feature) -> list[str]:
        return [level_name(feature.name, f"{self.part} {label}") for label in PART_LABELS[self.part]]

    def label(self, feature: Feature) -> str:
        return f"{self.part}({column_name(feature.name)})"


class DateParts:
    """Finds several parts of dates in the same few array operations: each is a look-up by the day or the hour."""

    def __init__(self, parts: Sequence[Part]) -> None:
        tables = [_recurrence(part) for part in parts]
        self._table = np.concatenate(tables)
        self._lengths = np.array([len(table) for table in tables])[:, None]
        self._starts = self._lengths.cumsum()[:, None] - self._lengths
        self._per_day = np.array([24.0 if part == "hour" else 1.0 for part in parts])[:, None]
        self._of_gaps = np.array([len(PART_LABELS[part]) for part in parts])[:, None]

    def of(self, days: Floats) -> Ints:
        """Parts × rows, in and out. They count from 0 for January, Monday and midnight; a gap comes after the last."""
        recurring = np.fmax((days + HALF_SECOND) % CALENDAR_DAYS, 0)  # fmax turns a gap's NaN into 0.
        counts = (recurring * self._per_day).astype(np.intp)
        found = self._table.take(counts % self._lengths + self._starts)
        return np.where(np.isnan(days), self._of_gaps, found)


def date_part(part: Part, days: Floats) -> Ints:
    found: Ints = DateParts([part]).of(days[None])[0]
    return found


@functools.cache
def _recurrence(part: Part) -> NDArray[np.int8]:
    """The part's value on each day (or hour) from the start of 1970, until it repeats."""
    if part == "month":
        counts = np.arange(CALENDAR_DAYS).astype("datetime64[D]").astype("datetime64[M]").astype(np.intp)
    else:
        counts = np.arange(len(PART_LABELS[part])) + (FIRST_WEEKDAY if part == "weekday" else 0)
    return np.asarray(counts % len(PART_LABELS[part]), np.int8)
