"""A column that puts rows in order."""

import numpy as np

from models.arrays import Bools, Floats
from models.features.levels import refuse_cells
from models.features.quantities import QuantityReader
from models.tables.columns import Column
from models.tables.dates import Order
from models.tables.values import as_days, as_numbers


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
    """What would be a category as a feature may still have an order: codes such as 007."""
    numbers, days = as_numbers(column), as_days(column, date_order)
    keys, words = min(numbers, days, key=lambda values: np.count_nonzero(used[values.unreadable]))
    if len(words := words[used[words]]):
        remedy = "Order by numbers, or by dates such as 2027-01-31."
        raise refuse_cells(name, column, words, "has no sure place in an order", remedy)
    return keys, keys is days.numbers
