"""A last row that adds up the others, as people put under a table in a spreadsheet."""

import math
import re

import numpy as np
import polars as pl

from models.errors import InvalidInputError, quote
from models.tables.columns import Column, cells_at
from models.tables.numbers import Notation, take_apart
from models.tables.values import as_numbers
from service.formats.files.table import FileTable

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum(me|a)?:?|gesamt(summe)?:?|totaa?le?:?", re.IGNORECASE)
_ROUNDING = 1e-4  # A sheet adds the stored numbers, and saves the rounded ones.


def refuse_totals(table: FileTable, last_rows: list[pl.Series]) -> None:
    """Refuse a last row that alone is labelled as a total, and holds one. `last_rows` are where a label may be."""
    texts = [cells for cells in last_rows if cells.dtype == pl.String and len(cells)]
    labels = [cells[-1] for cells in texts if _TOTAL.fullmatch((cells[-1] or "").strip()) and _is_last_unique(cells)]
    if labels and any(_ends_in_its_sum(table.column(name)) for name in [*table.ready, *table.pending]):
        detail = f"The last row, {quote(labels[0].strip())}, adds up the rows above it. Remove it from the file."
        raise InvalidInputError("totals_row", detail)


def _is_last_unique(cells: pl.Series) -> bool:
    return bool((cells == cells[-1]).sum() == 1)


def _ends_in_its_sum(column: Column) -> bool:
    amount = take_apart(cells_at(column, np.array([len(column) - 1]))[0])
    numbers = as_numbers(column, Notation(sign=amount.sign if amount else "")).numbers
    terms, last = np.nan_to_num(numbers[:-1]), float(numbers[-1])
    return last != 0 and int(np.count_nonzero(terms)) > 1 and math.isclose(terms.sum(), last, rel_tol=_ROUNDING)
