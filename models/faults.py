"""The faulty cells of rows to be scored, and what to say about each."""

import functools
import heapq
import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from models.arrays import Floats, Ints
from models.errors import Problem, listing, quote
from models.features.feature import Feature
from models.parallel import spans
from models.tables.columns import Column, cells_at
from models.tables.dates import is_date
from models.tables.numbers import PERCENT, take_apart
from models.tables.table import Table
from models.terms.encoding import Encoding
from models.terms.factors import Domain

_CELLS_AT_ONCE = 256
_NO_GAPS = "The value is missing, and the model was trained without gaps here."


class FaultyCells(NamedTuple):
    """The rows in which one feature's cell is faulty."""

    gaps: Ints
    """It is a gap, and training had none."""
    unseen: Ints
    """It is an unseen level, or no number that the model can take."""

    def within(self, span: slice) -> "FaultyCells":
        """Those in a stretch of rows, counted from its start."""
        return FaultyCells(*(rows[slice(*rows.searchsorted([span.start, span.stop]))] - span.start for rows in self))


@dataclass(slots=True)
class FeatureColumns:
    """A table's columns by the position of their feature, each fetched when it is first needed."""

    table: Table
    names: list[str]
    fetched: dict[int, Column] = field(default_factory=dict)
    unreadable: dict[int, Ints] = field(default_factory=dict)

    def __getitem__(self, index: int) -> Column:
        if index not in self.fetched:
            self.fetched[index] = self.table.column(self.names[index])
        return self.fetched[index]

    def numbers(self, index: int, encoding: Encoding) -> Floats:
        values, self.unreadable[index] = encoding.features[index].numbers(self[index])
        return values


@dataclass(frozen=True, slots=True)
class Describer:
    """Puts faulty cells into words."""

    encoding: Encoding
    columns: FeatureColumns
    first_row: int
    """What the problems call the table's first row."""
    start: int = 0
    """The row of the table from which the faults count theirs."""

    def describe(self, faults: dict[int, FaultyCells]) -> Iterator[tuple[int, Problem]]:
        """Each faulty cell with its row, in order. It is put into words only as it is asked for."""
        streams = []
        for index, (gaps, unseen) in sorted(faults.items()):
            feature, domain = self.encoding.features[index], self.encoding.domains.get(index)
            streams.append(self._stream(index, gaps, lambda cell: _NO_GAPS))
            message = functools.partial(_number_fault, feature, domain)
            if feature.levels is not None:
                message = functools.partial(_level_fault, listing(feature.levels))
            streams.append(self._stream(index, unseen, message))
        return heapq.merge(*streams, key=operator.itemgetter(0))

    def _stream(self, index: int, rows: Ints, message: Callable[[Any], str]) -> Iterator[tuple[int, Problem]]:
        name = self.encoding.names[index]
        for span in spans(len(rows), _CELLS_AT_ONCE):
            cells = cells_at(self.columns[index], self.start + rows[span])
            for row, cell in zip(rows[span].tolist(), cells, strict=True):
                problem = Problem(row=self.first_row + self.start + row, column=name, message=message(cell))
                self.columns.table.locate([problem])
                yield row, problem


def _level_fault(levels: str, cell: Any) -> str:
    return f"{quote(cell)} is not one of the levels {levels}."


def _number_fault(feature: Feature, domain: Domain | None, cell: Any) -> str:
    """What is wrong with a cell of a number or date feature that is no gap."""
    if feature.is_date:
        if is_date(cell):
            order = "unknown" if feature.date_order is None else f"'{feature.date_order}'"
            return f"{quote(cell)} needs an order of day and month, and the model's is {order}; write it as 2027-01-31."
        return f"{quote(cell)} is not a date, such as 2027-01-31."
    number, amount = feature.notation.read(cell), take_apart(cell)
    if number is not None and math.isinf(number):
        return f"{quote(cell)} is not a finite number."
    if number is not None and domain and number < domain.least:
        return f"{quote(cell)} {domain.fault}."
    if number is not None and feature.notation.sign == PERCENT and not (amount and amount.sign):
        return f"{quote(cell)} would be {number:.0%}, outside the training range; add the sign, or divide by 100."
    if amount and amount.sign not in ("", *feature.notation.signs):
        expected = quote(feature.notation.sign) if feature.notation.sign else "no sign or unit"
        return f"{quote(cell)} is in {quote(amount.sign)}, but the model was trained with {expected}."
    if amount:
        return f"{quote(cell)} has a decimal mark that is unclear here; write it as in 1234.5, or set 'decimal'."
    return f"{quote(cell)} is not a number."
