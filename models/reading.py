"""Reading rows to be scored: gaps filled as in training, and every other fault found."""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.errors import PROBLEMS_SHOWN, InvalidInputError, Problem, invalid_cells, listing, quote
from models.features.feature import GAP, Feature, Frame
from models.tables.cells import is_gap, to_number
from models.tables.columns import NO_ROWS, Column, as_numbers, cell_at
from models.tables.table import Table
from models.terms.encoding import Encoding

Invalid: TypeAlias = Literal["error", "null", "fill"]


@dataclass(slots=True)
class Reading:
    frame: Frame
    valid: Bools | None = None
    """Which rows get a result; None if all do."""
    problems: list[Problem] = field(default_factory=list)
    filled: dict[str, int] = field(default_factory=dict)
    outside: dict[str, int] = field(default_factory=dict)
    """By feature, the numbers that lie beyond the training range by more than its width."""
    pooled: dict[str, int] = field(default_factory=dict)
    """By feature, the cells that were no level of their own, and no fault either."""
    problem_count: int = 0
    """The faulty cells, of which `problems` lists the first."""
    faulty_rows: int = 0
    filled_rows: dict[str, Ints] = field(default_factory=dict)
    outside_rows: dict[str, Ints] = field(default_factory=dict)
    pooled_rows: dict[str, Ints] = field(default_factory=dict)
    faults: dict[int, "FaultyCells"] = field(default_factory=dict)

    def problems_in(self, rows: slice) -> Iterator[Problem]:
        return (problem for problem in self.problems if rows.start <= problem["row"] < rows.stop)

    def problem_column(self) -> Column:
        """For each row, what is wrong with it, or None."""
        texts: list[str | None] = [None] * self.frame.rows
        for problem in self.problems:
            earlier = texts[problem["row"]]
            texts[problem["row"]] = f"{earlier + ' ' if earlier else ''}{problem['column']}: {problem['message']}"
        return texts


class FaultyCells(NamedTuple):
    gaps: Ints
    unseen: Ints


class InvalidRowsError(InvalidInputError):
    rows: int
    """How many rows have a faulty cell."""


class Reader:
    """Reads tables for one encoding."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._number_names = [encoding.names[index] for index in encoding.numbers]
        self._categories = [encoding.features[index] for index in encoding.categories]
        self._safe = min([1e150, *(encoding.bounds[index] for index in encoding.numbers)])

    def read(self, table: Table, invalid: Invalid, first_row: int = 0, needed: Bools | None = None) -> Reading:
        """Problems count rows from `first_row`; faults in rows that are not `needed` are passed over."""
        return self.clean(table) or self._careful(table, invalid, first_row, needed)

    def clean(self, table: Table) -> Reading | None:
        """The common case in few steps: exact names, ordinary numbers and known levels."""
        numbers = table.numbers(self._number_names) if self._number_names else np.empty((table.rows, 0))
        if numbers is None or not np.vdot(numbers, numbers) ** 0.5 <= self._safe:
            return None
        if not self._categories:
            return Reading(Frame(numbers.T, [], table.rows, False))
        if not table.has([feature.name for feature in self._categories]):
            return None
        codes = np.array([feature.codes(table.column(feature.name)) for feature in self._categories])
        return Reading(Frame(numbers.T, codes, table.rows, False)) if codes.min(initial=0) > GAP else None

    def _careful(self, table: Table, invalid: Invalid, first_row: int, needed: Bools | None) -> Reading:
        encoding = self._encoding
        names = table.find(encoding.names, "a feature of the model") if table.rows else []
        numbers: list[Floats] = []
        codes: list[Ints] = []
        faults: list[tuple[Feature, Column, Ints]] = []
        filled: dict[str, int] = {}
        for index, column in enumerate(table.columns(names)):
            feature, fill = encoding.features[index], encoding.fills[index] if encoding.fills else 0
            if feature.levels is None:
                values, gaps, faulty = _read_numbers(column, fill, encoding.imputed[index])
                numbers.append(values)
            else:
                found = feature.codes(column)
                fillable = (found == GAP) & encoding.imputed[index]
                gaps, faulty = int(fillable.sum()), np.flatnonzero((found < 0) & ~fillable)
                codes.append(np.where(fillable, len(feature.levels) - 1, np.where(found < 0, int(fill), found)))
            if gaps:
                filled[feature.name] = gaps
            faulty = faulty if needed is None else faulty[needed[faulty]]
            if len(faulty):
                faults.append((feature, column, faulty))

        frame = Frame(self._within_bounds(numbers), codes, table.rows, gaps=bool(filled))
        faulty = np.concatenate([NO_ROWS, *(rows for _, _, rows in faults)])
        problems = heapq.merge(*(_problems(*fault, first_row) for fault in faults), key=lambda problem: problem["row"])
        if faults and (invalid == "error" or (invalid == "fill" and not encoding.fills)):
            remedy = "Correct the data, or set 'invalid' to 'null'" + (" or 'fill'." if encoding.fills else ".")
            first = list(itertools.islice(problems, PROBLEMS_SHOWN))
            error = InvalidRowsError(*invalid_cells(first, len(faulty), remedy).args)
            error.rows = len(np.unique(faulty))
            raise error
        valid = None
        if faults and invalid == "null":
            valid = np.ones(table.rows, bool)
            valid[faulty] = False
        return Reading(frame, valid, list(problems), filled, {}, {}, len(faulty), len(np.unique(faulty)))

    def _within_bounds(self, numbers: list[Floats]) -> list[Floats]:
        """Draw rows so far out that they would overflow back along their line; they stay as certain."""
        bounds = [self._encoding.bounds[index] for index in self._encoding.numbers]
        far = [
            (values, bound)
            for values, bound in zip(numbers, bounds, strict=False)
            if np.fmax.reduce(values) > bound or np.fmin.reduce(values) < -bound
        ]
        if not far:
            return numbers
        shrink = np.min([bound / np.fmax(np.abs(values), bound) for values, bound in far], axis=0)
        return [values * shrink for values in numbers]


def _read_numbers(column: Column, fill: float, imputed: bool) -> tuple[Floats, int, Ints]:
    """The values with faults filled and allowed gaps left, the number of such gaps, and the faulty rows."""
    values, words = as_numbers(column)
    finite = np.isfinite(values)
    if finite.all():
        return values, 0, words
    faulty = np.isinf(values) if imputed else ~finite
    faulty[words] = True
    return np.where(faulty, fill, values), int(np.count_nonzero(~finite & ~faulty)), np.flatnonzero(faulty)


def _problems(feature: Feature, column: Column, rows: Ints, first_row: int) -> Iterator[Problem]:
    levels = listing(feature.levels or ())
    for row in rows.tolist():
        cell = cell_at(column, row)
        number = None if feature.levels else to_number(cell)
        if is_gap(cell) or number != number:
            message = "The value is missing, and the model was trained without gaps here."
        elif feature.levels:
            message = f"{quote(cell)} is not one of the levels {levels}."
        else:
            message = f"{quote(cell)} is not a {'number' if number is None else 'finite number'}."
        yield Problem(row=first_row + row, column=feature.name, message=message)
