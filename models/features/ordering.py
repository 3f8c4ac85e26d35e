"""A column that puts rows in order."""

import numpy as np

from models.arrays import Bools, Floats
from models.features.quantities import QuantityReader
from models.features.types import refuse_cells
from models.tables.columns import Column
from models.tables.dates import Order
from models.tables.values import as_days, as_numbers


def read_order(name: str, column: Column, used: Bools, date_order: Order | None = None) -> tuple[Floats, bool]:
    """Each row's number or instant, and whether they are instants: days since 1970."""
    quantity = QuantityReader(name, column, used, [], date_order).read()
    if quantity is None:  # Codes such as 007 have an order. Words have none.
        numbers, words = as_numbers(column)
        words = np.intersect1d(words, as_days(column, date_order).unreadable)
        if len(words := words[used[words]]):
            remedy = "Order by numbers, or by dates such as 2027-01-31."
            raise refuse_cells(name, column, words, "has no sure place in an order", remedy)
    else:
        numbers = quantity.numbers
    if len(gaps := np.flatnonzero(used & ~np.isfinite(numbers))):
        remedy = "A column that puts rows in order needs a value in every row."
        raise refuse_cells(name, column, gaps, "is a gap", remedy)
    return numbers, quantity is not None and quantity.feature.is_date
