"""Reading rows to be scored: gaps filled as in training, and every other fault found."""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from models.arrays import Bools, Floats, Ints
from models.errors import PROBLEMS_SHOWN, InvalidInputError, Problem, invalid_cells
from models.faults import Describer, FaultyCells, FeatureColumns
from models.features.feature import GAP, Feature, Frame
from models.tables.columns import NO_ROWS, Column, matching, take
from models.tables.numbers import PERCENT
from models.tables.table import Table
from models.terms.encoding import Encoding

Invalid: TypeAlias = Literal["error", "null", "fill"]

PROBLEMS_LISTED = 1_000


@dataclass(slots=True)
class Reading:
    """Rows ready to be scored, and what was out of the ordinary in them."""

    frame: Frame
    valid: Bools | None = None
    """Which rows get a result; None if all do."""
    filled_rows: dict[str, Ints] = field(default_factory=dict)
    """By feature, the rows whose gap is filled as in training."""
    outside_rows: dict[str, Ints] = field(default_factory=dict)
    """The rows whose number lies beyond the training range by more than its width."""
    pooled_rows: dict[str, Ints] = field(default_factory=dict)
    """The rows whose cell is no level of its own, and no fault either."""
    faults: dict[int, FaultyCells] = field(default_factory=dict)
    """By the feature's position."""
    faulty_rows: int = 0
    problems: list[Problem] = field(default_factory=list)
    """The first faulty cells."""
    _describer: Describer | None = None

    @property
    def filled(self) -> dict[str, int]:
        return _counts(self.filled_rows)

    @property
    def outside(self) -> dict[str, int]:
        return _counts(self.outside_rows)

    @property
    def pooled(self) -> dict[str, int]:
        return _counts(self.pooled_rows)

    @property
    def problem_count(self) -> int:
        return sum(len(gaps) + len(unseen) for gaps, unseen in self.faults.values())

    def take(self, rows: slice) -> "Reading":
        """A stretch of the rows, with its faults, to be scored by itself."""
        frame = self.frame.take(rows)
        if self._describer is None:
            return Reading(frame)
        faults = {index: cells.within(rows) for index, cells in self.faults.items()}
        faulty = _faulty(faults, frame.rows)
        valid = None if self.valid is None else ~faulty
        describer = replace(self._describer, start=self._describer.start + rows.start)
        return Reading(frame, valid, faults=faults, faulty_rows=int(faulty.sum()), _describer=describer)

    def problem_column(self) -> list[str | None]:
        """For each row, all that is wrong with it, or None."""
        texts: list[str | None] = [None] * self.frame.rows
        for row, problem in self._describer.describe(self.faults) if self._describer else ():
            text = f"{problem['column']}: {problem['message']}"
            texts[row] = text if texts[row] is None else f"{texts[row]} {text}"
        return texts


class InvalidRowsError(InvalidInputError):
    rows: int
    """How many rows have a faulty cell."""


class _Limits(NamedTuple):
    """The values of a number feature that need no second look."""

    low: float
    high: float


class Reader:
    """Reads tables for one encoding. Only a feature with a value out of the ordinary takes more than a few steps."""

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        numbers = [encoding.features[index] for index in encoding.numbers]
        self._plain = [slot for slot, feature in enumerate(numbers) if _is_plain(feature)]
        self._plain_names = [numbers[slot].name for slot in self._plain]
        self._written = [slot for slot, feature in enumerate(numbers) if not _is_plain(feature)]
        self._others = [feature.name for feature in encoding.features if feature.levels or not _is_plain(feature)]
        self._limits = [self._ordinary(index) for index in encoding.numbers]
        self._lows, self._highs = np.array(self._limits).reshape(-1, 2).T.copy()

    def read(self, table: Table, invalid: Invalid, first_row: int = 0, needed: Bools | None = None) -> Reading:
        """Problems count rows from `first_row`; faults in rows that are not `needed` are passed over."""
        encoding = self._encoding
        if not table.rows:
            return Reading(Frame([], [], 0, False))
        numbers: Floats | list[Floats]
        plain = table.numbers(self._plain_names) if self._plain else np.empty((table.rows, 0))
        if plain is not None and (not self._others or table.has(self._others)):
            columns = FeatureColumns(table, encoding.names)
            numbers, unusual = self._from_matrix(plain, columns)
        else:
            names = table.find(encoding.names, "a feature of the model")
            columns = FeatureColumns(table, names, dict(enumerate(table.columns(names))))
            numbers, unusual = self._from_columns(columns)
        reading = Reading(Frame(numbers, [], table.rows, False))
        if encoding.categories:
            reading.frame.codes = [self._codes(index, columns[index], reading) for index in encoding.categories]
        if unusual:
            self._look_again(unusual, columns, reading)
        if reading.faults and needed is not None:
            reading.faults = _among(reading.faults, needed)
        if reading.faults:
            self._settle(reading, Describer(encoding, columns, first_row), invalid)
        return reading

    def _ordinary(self, index: int) -> _Limits:
        feature, bound = self._encoding.features[index], self._encoding.bounds[index]
        low, high = _near(feature)
        if feature.notation.sign == PERCENT and feature.low is not None and feature.high is not None:
            low, high = feature.low, feature.high
        domain = self._encoding.domains.get(index)
        return _Limits(max(low, -bound, domain.least if domain else -math.inf), min(high, bound))

    def _from_matrix(self, plain: Floats, columns: FeatureColumns) -> tuple[Floats, list[int]]:
        """The number features' values, and the slots of those with an unusual one, from the plain ones at once."""
        matrix = plain
        if self._written:
            matrix = np.empty((len(plain), len(self._limits)))
            matrix[:, self._plain] = plain
            for slot in self._written:
                matrix[:, slot] = columns.numbers(self._encoding.numbers[slot], self._encoding)
        ordinary = (matrix >= self._lows) & (matrix <= self._highs)
        if np.count_nonzero(ordinary) == ordinary.size:
            return matrix.T, []
        return matrix.T, _rows(~ordinary.all(axis=0)).tolist()

    def _from_columns(self, columns: FeatureColumns) -> tuple[list[Floats], list[int]]:
        numbers = [columns.numbers(index, self._encoding) for index in self._encoding.numbers]
        ranges = zip(numbers, self._limits, strict=True)
        return numbers, [slot for slot, (values, limits) in enumerate(ranges) if not _is_within(values, limits)]

    def _codes(self, index: int, column: Column, reading: Reading) -> Ints:
        feature = self._encoding.features[index]
        codes = feature.codes(column)
        if feature.unseen is not None and len(pooled := _rows(codes == feature.unseen)):
            reading.pooled_rows[feature.name] = pooled
        if len(odd := _rows(codes < 0)):
            gaps, unseen = odd[codes[odd] == GAP], odd[codes[odd] != GAP]
            codes[gaps] = len(feature.levels or ()) - 1  # The level for gaps, if there is one.
            codes[self._note(index, gaps, unseen, reading)] = self._stand_in(index)
        return codes

    def _look_again(self, slots: list[int], columns: FeatureColumns, reading: Reading) -> None:
        """Sort the unusual values of these number features into gaps, faults and numbers that are only far out."""
        frame = reading.frame
        mended: dict[int, Floats] = {}
        any_far = False
        for slot in slots:
            index, values, limits = self._encoding.numbers[slot], frame.numbers[slot], self._limits[slot]
            gaps, unseen = _rows(np.isnan(values)), columns.unreadable.get(index, NO_ROWS)
            far = _rows((values < limits.low) | (values > limits.high)) if len(gaps) < len(values) else NO_ROWS
            if len(unseen):
                gaps = np.setdiff1d(gaps, unseen, assume_unique=True)
            if len(far):
                any_far = True
                refused = self._refused(index, values[far], columns, far)
                unseen = np.union1d(unseen, far[refused])
                self._note_outside(index, values, far[~refused], reading)
            frame.gaps |= len(gaps) > 0 and self._encoding.imputed[index]
            if len(faulty := self._note(index, gaps, unseen, reading)):
                mended[slot] = values.copy()
                mended[slot][faulty] = self._stand_in(index)
        if mended:
            frame.numbers = [mended.get(slot, values) for slot, values in enumerate(frame.numbers)]
        if any_far:
            frame.numbers = self._encoding.within_bounds(frame.numbers)

    def _note(self, index: int, gaps: Ints, unseen: Ints, reading: Reading) -> Ints:
        """Note a feature's gaps, as filled if training had any, and its faulty cells. Gives the rows of those."""
        if len(gaps) and self._encoding.imputed[index]:
            reading.filled_rows[self._encoding.names[index]] = gaps
            gaps = NO_ROWS
        if not len(gaps) + len(unseen):
            return NO_ROWS
        reading.faults[index] = FaultyCells(gaps, unseen)
        return np.concatenate([gaps, unseen])

    def _note_outside(self, index: int, values: Floats, rows: Ints, reading: Reading) -> None:
        feature = self._encoding.features[index]
        low, high = _near(feature)
        if len(outside := rows[(values[rows] < low) | (values[rows] > high)]):
            reading.outside_rows[feature.name] = outside

    def _stand_in(self, index: int) -> float:
        """What takes a faulty cell's place. An equation has no medians, and its faulty rows get no result."""
        return self._encoding.fills[index] if self._encoding.fills else 0

    def _refused(self, index: int, values: Floats, columns: FeatureColumns, rows: Ints) -> Bools:
        """Which of these values, from these rows, the model cannot take."""
        feature = self._encoding.features[index]
        refused: Bools = np.isinf(values)
        if domain := self._encoding.domains.get(index):
            refused |= values < domain.least
        if feature.notation.sign == PERCENT and feature.low is not None and feature.high is not None:
            would_fit = (values / 100 >= feature.low) & (values / 100 <= feature.high)
            refused |= would_fit & ~matching(take(columns[index], rows), PERCENT)
        return refused

    def _settle(self, reading: Reading, describer: Describer, invalid: Invalid) -> None:
        """Do what `invalid` asks about the faulty cells."""
        reading._describer = describer
        faulty = _faulty(reading.faults, reading.frame.rows)
        reading.faulty_rows = int(np.count_nonzero(faulty))
        problems = (problem for _, problem in describer.describe(reading.faults))
        can_fill = bool(self._encoding.fills)
        if invalid == "error" or (invalid == "fill" and not can_fill):
            remedy = "Correct the data, or set 'invalid' to 'null'" + (" or 'fill'." if can_fill else ".")
            first = list(itertools.islice(problems, PROBLEMS_SHOWN))
            error = InvalidRowsError(*invalid_cells(first, reading.problem_count, remedy).args)
            error.rows = reading.faulty_rows
            raise error
        reading.problems = list(itertools.islice(problems, PROBLEMS_LISTED))
        reading.valid = ~faulty if invalid == "null" else None


def _rows(chosen: Bools) -> Ints:
    """`np.flatnonzero`, in a fifth of its time on a few rows."""
    return chosen.nonzero()[0]


def _is_plain(feature: Feature) -> bool:
    """Whether a stored number is this feature's value as it is, and its text is rare."""
    return not (feature.is_date or feature.gaps or feature.notation.sign)


def _near(feature: Feature) -> _Limits:
    """The training range, with its width added at each end."""
    if feature.low is None or feature.high is None or feature.is_date:
        return _Limits(-math.inf, math.inf)
    width = feature.high - feature.low
    return _Limits(feature.low - width, feature.high + width)


def _is_within(values: Floats, limits: _Limits) -> bool:
    return bool(limits.low <= values.min() and values.max() <= limits.high)


def _faulty(faults: dict[int, FaultyCells], rows: int) -> Bools:
    faulty = np.zeros(rows, bool)
    for gaps, unseen in faults.values():
        faulty[gaps] = faulty[unseen] = True
    return faulty


def _among(faults: dict[int, FaultyCells], needed: Bools) -> dict[int, FaultyCells]:
    left = {index: FaultyCells(gaps[needed[gaps]], unseen[needed[unseen]]) for index, (gaps, unseen) in faults.items()}
    return {index: cells for index, cells in left.items() if len(cells.gaps) or len(cells.unseen)}


def _counts(rows: dict[str, Ints]) -> dict[str, int]:
    return {name: len(found) for name, found in rows.items()}
