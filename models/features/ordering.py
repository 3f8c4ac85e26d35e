"""A column that puts rows in order."""

import functools
import re
from datetime import date
from typing import Any

import numpy as np

from models.arrays import Bools, Floats
from models.features.quantities import QuantityReader
from models.features.types import refuse_cells
from models.tables.columns import Column
from models.tables.dates import Order, to_days
from models.tables.values import as_numbers, convert

_PERIOD = re.compile(r"(\d{4})[- ]?(?:Q([1-4])|W(\d\d))", re.IGNORECASE)


def read_order(name: str, column: Column, used: Bools, date_order: Order | None = None) -> tuple[Floats, bool]:
    """Each row's number or instant, and whether they are instants: days since 1970."""
    if quantity := QuantityReader(name, column, used, [], date_order).read():
        keys, are_instants = quantity.numbers, quantity.feature.is_date
    else:
        keys, are_instants = _read_labels(name, column, used, date_order)
    if len(gaps := np.flatnonzero(used & ~np.isfinite(keys))):
        remedy = "A column that puts rows in order needs a value in every row."
        raise refuse_cells(name, column, gaps, "is a gap", remedy)
    return keys, are_instants


def _read_labels(name: str, column: Column, used: Bools, date_order: Order | None) -> tuple[Floats, bool]:
    """What would be a category as a feature may still have an order: codes such as 007, quarters and weeks."""
    numbers, periods = as_numbers(column), convert(column, functools.partial(_first_day, order=date_order))
    keys, words = min(numbers, periods, key=lambda values: np.count_nonzero(used[values.unreadable]))
    if len(words := words[used[words]]):
        remedy = "Order by numbers, or by dates such as 2027-01-31."
        raise refuse_cells(name, column, words, "has no sure place in an order", remedy)
    return keys, keys is periods.numbers


def _first_day(cell: Any, order: Order | None) -> float | None:
    """A date, or the start of a quarter or an ISO week: 2024 Q1, 2024-W09."""
    period = _PERIOD.fullmatch(cell.strip()) if isinstance(cell, str) else None
    if period is None:
        return to_days(cell, order)
    year, quarter, week = period.groups()
    try:
        start = date(int(year), 3 * int(quarter) - 2, 1) if quarter else date.fromisocalendar(int(year), int(week), 1)
    except ValueError:
        return None
    return to_days(start.isoformat(), None)
