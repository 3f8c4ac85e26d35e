"""Ticks for numbers, dates and odds ratios: round, written as people write them, and never too many to fit."""

import math
from collections.abc import Sequence
from datetime import UTC

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, num2date
from matplotlib.ticker import MaxNLocator

from models.features.feature import Feature
from models.tables.numbers import PERCENT
from service.pages.plots.canvas import room_for, set_margin, width_of
from service.pages.wording import GROUPED_FROM

Ticks = tuple[list[float], list[str]]

_MOST_TICKS = 6
_SPACE_BETWEEN = 12  # Points.
_UNITS = ((1e12, "T"), (1e9, "B"), (1e6, "M"))
_MOST_DECIMALS_IN_A_UNIT = 3
_PLAIN_SIZES = (1e-6, 1e15)  # Beyond these only an exponent fits.
_DATE_FORMS = ((365, "%Y"), (28, "%b %Y"), (1, "%Y-%m-%d"), (0, "%d %b %H:%M"))  # From so many days between ticks.
_RATIO_SERIES = (
    (0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 7, 10),
    (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20),
    *([digit * 10.0**power for power in range(-6, 7) for digit in digits] for digits in ((1, 2, 5), (1, 3))),
    *([10.0**power for power in range(-24, 25, stride)] for stride in (1, 2, 3, 6, 12)),
)
"""Round ratios that lie about evenly on a logarithmic axis, the closest first."""


def rule(axis: Axis, low: float, high: float, feature: Feature | None = None, length: float = math.inf) -> list[str]:
    """Set an axis' ticks, and give their labels. Labels that lie along the axis must fit its `length`, in points."""
    choose = number_ticks
    if feature is not None and feature.is_date:
        choose = date_ticks
    elif feature is not None and feature.notation.sign == PERCENT:
        choose = _percent_ticks
    for most in range(_MOST_TICKS, 1, -1):
        places, labels = choose(low, high, most)
        step = places[1] - places[0] if len(places) > 1 else high - low
        if max(map(width_of, labels), default=0) + _SPACE_BETWEEN <= length * step / (high - low):
            break
    axis.set_ticks(places, labels)
    return labels


def name_columns(axes: Axes, labels: list[str], may_skip: bool = False) -> None:
    """Label the columns at 0, 1, ..., side by side if they fit. If not, skip some, or else stand them on end."""
    places = range(len(labels))
    every = math.ceil((max(map(width_of, labels)) + _SPACE_BETWEEN / 3) * len(labels) / axes.bbox.width)
    if every == 1 or may_skip:
        axes.set_xticks(places[::every], labels[::every])
    else:
        axes.set_xticks(places, labels, rotation=90, ha="right", va="center", rotation_mode="anchor")
        set_margin(axes, bottom=axes.bbox.y0 - 20 + room_for(labels))


def number_ticks(low: float, high: float, most: int) -> Ticks:
    """Between whole numbers, such as years, ticks are whole too."""
    are_whole = all(abs(end - round(end)) < 1e-6 for end in (low, high))
    places = _within(low, high, MaxNLocator(most, steps=[1, 2, 5, 10], integer=are_whole).tick_values(low, high))
    return places, _number_labels(places)


def _percent_ticks(low: float, high: float, most: int) -> Ticks:
    places, labels = number_ticks(100 * low, 100 * high, most)
    return [place / 100 for place in places], [label + PERCENT for label in labels]


def _number_labels(values: Sequence[float]) -> list[str]:
    """With the fewest decimals that tell the values apart, and large ones in millions or more."""
    largest = max(map(abs, values), default=0)
    if largest and not _PLAIN_SIZES[0] <= largest < _PLAIN_SIZES[1]:
        return [f"{value:.4g}".replace("-", "−") for value in values]
    step = float(np.diff(np.unique(values)).min(initial=largest or 1))
    unit, suffix = next(((unit, suffix) for unit, suffix in _UNITS if largest >= unit), (1.0, ""))
    if _decimals(step / unit) > _MOST_DECIMALS_IN_A_UNIT:
        unit, suffix = 1.0, ""
    form = f"z{',' if largest >= GROUPED_FROM else ''}.{_decimals(step / unit)}f"
    return [f"{value / unit:{form}}{suffix}".replace("-", "−") if value else "0" for value in values]


def date_ticks(low: float, high: float, most: int) -> Ticks:
    """For days since 1970, which is how matplotlib counts too."""
    locator = AutoDateLocator(UTC, minticks=2, maxticks=most + 1)  # type: ignore[no-untyped-call]
    places = _within(low, high, locator.tick_values(num2date(low), num2date(high)))  # type: ignore[no-untyped-call]
    return places, date_labels(places)


def date_labels(days: Sequence[float]) -> list[str]:
    """As fine as tells them apart."""
    step = float(np.diff(days).min()) if len(days) > 1 else 1
    form = next(form for least_step, form in _DATE_FORMS if step >= least_step)
    return [num2date(day).strftime(form) for day in days]  # type: ignore[no-untyped-call]


def ratio_ticks(low: float, high: float, most: int = _MOST_TICKS, sign: str = "") -> Ticks:
    """Round odds ratios between two log-odds, placed at their logarithms: the finest series that fits."""
    for ratios in _RATIO_SERIES:
        shown = [ratio for ratio in ratios if low <= math.log(ratio) <= high]
        if len(shown) <= most:
            break
    return [math.log(ratio) for ratio in shown], [sign + _ratio_label(ratio) for ratio in shown]


def _ratio_label(ratio: float) -> str:
    if 1e-3 <= ratio <= 1e3:
        return f"{ratio:g}"
    return "10" + str(round(math.log10(ratio))).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def _decimals(step: float) -> int:
    return max(0, -math.floor(math.log10(step) + 1e-6))


def _within(low: float, high: float, places: Sequence[float]) -> list[float]:
    slack = 1e-9 * (high - low)
    return [float(place) for place in places if low - slack <= place <= high + slack]
