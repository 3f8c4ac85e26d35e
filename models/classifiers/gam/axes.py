"""The axes along which effects are learnt: a number's knots, a category's levels, and a date's recurring parts."""

from typing import TypeAlias

import numpy as np

from models.arrays import Floats
from models.blocks.rows import Rows
from models.parallel import by_column
from models.terms.curves import FARTHEST_KNOT, Curve, Cycle, Part, date_part
from models.terms.factors import LevelIndicators

Axis: TypeAlias = Curve | Cycle | LevelIndicators

KNOTS = 34  # Every third of them, with both ends, makes the 12 of a pair's grid.
_TAIL = 0.002  # A curve is flat over this share of the rows at each end, so that outliers cannot tilt it.
_FORECAST_SHARE = 0.03  # A last date with fewer of the rows gives up its knot to the trend's forecast.
_CYCLE_DAYS: dict[Part, float] = {"month": 365.25, "weekday": 7, "hour": 1}
_LEAST_CYCLES = 1.5  # In a shorter span, what recurs cannot be told from the trend.
_NUDGE = 1e-6  # Settles a tie the same way whatever the rounding.


def learn_axes(rows: Rows, features: list[int]) -> list[Axis]:
    """The axes of these features. One that never varies has none."""
    by_feature = by_column(lambda feature: _axes_of(rows, feature), features, rows.count)
    return [axis for axes in by_feature for axis in axes]


def _axes_of(rows: Rows, feature: int) -> list[Axis]:
    if rows.features[feature].levels is not None:
        seen = np.flatnonzero(rows.level_counts(feature)).tolist()
        return [LevelIndicators(feature=feature, codes=seen)] if len(seen) > 1 else []
    numbers = np.asarray(rows.values(feature), np.float64)
    distinct, counts = _tally(numbers, rows.used_weights)
    if len(distinct) + bool(rows.extent(feature).gaps) < 2:
        return []
    if not rows.features[feature].is_date:
        return [Curve(feature=feature, knots=choose_knots(distinct, counts).tolist())]
    fitted = slice(-1 if counts[-1] < _FORECAST_SHARE * counts.sum() else None)
    trend = Curve(feature=feature, knots=choose_knots(distinct[fitted], counts[fitted]).tolist())
    return [trend, *_cycles(feature, distinct)]


def _tally(numbers: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The distinct numbers in rising order, and the rows that have each."""
    present = ~np.isnan(numbers)
    numbers = numbers[present].clip(-FARTHEST_KNOT, FARTHEST_KNOT)
    if weights is None:
        distinct, counts = np.unique(numbers, return_counts=True)
        return distinct, counts.astype(np.float64)
    distinct, which = np.unique(numbers, return_inverse=True)
    return distinct, np.bincount(which, weights[present]).astype(np.float64)


def choose_knots(distinct: Floats, counts: Floats) -> Floats:
    """Values near evenly spaced quantiles, but closer together at the ends, where curves often turn."""
    if len(distinct) <= KNOTS:
        return distinct
    # A value that many rows share needs only one knot, so it counts as no more than one knot's rows.
    for _ in range(3):
        counts = np.minimum(counts, counts.sum() / KNOTS)
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    even = np.linspace(-1, 1, KNOTS)
    spread = (even + np.sin(even * np.pi / 2)) / 2
    wanted = 0.5 + spread * (0.5 - _TAIL)
    positions = np.interp(wanted, ranks, np.arange(len(distinct))) - _NUDGE * even
    return distinct[np.unique(np.rint(positions).astype(np.intp))]


def _cycles(feature: int, days: Floats) -> list[Cycle]:
    span = days[-1] - days[0]
    parts = [part for part, length in _CYCLE_DAYS.items() if span >= _LEAST_CYCLES * length]
    return [Cycle(feature=feature, part=part) for part in parts if np.ptp(date_part(part, days))]
