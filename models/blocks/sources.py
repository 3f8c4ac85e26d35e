"""Where training rows live. A source runs a function on each block of rows and merges the results in order."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from models.arrays import Floats, Ints
from models.blocks.outcomes import Outcomes
from models.features.feature import GAP, Feature, Frame, slots
from models.parallel import in_threads, spans
from models.tables.columns import Column
from models.tables.table import Table

Result = TypeVar("Result")
Work = Callable[[Frame, Outcomes], Result]
"""What to do with a block: its features and outcomes."""


@dataclass(frozen=True)
class Pass:
    """One pass over rows. It can be pickled, so that it may run on another machine."""

    work: Work[Any]
    merge: Callable[[Any, Any], Any]
    block_rows: int

    def __call__(self, frame: Frame, outcomes: Outcomes) -> Any:
        """Run on the rows of `frame` whose label is not GAP."""
        labels = outcomes.labels
        used = None if labels.min() > GAP else np.flatnonzero(labels > GAP)

        def run(span: slice) -> Any:
            rows = span if used is None else used[span]
            return self.work(frame.take(rows), outcomes.take(rows))

        blocks = spans(len(labels if used is None else used), self.block_rows)
        return functools.reduce(self.merge, in_threads(run, blocks))


class Source(Protocol):
    features: list[Feature]
    resident: bool
    """Whether the rows are in this process's memory."""

    def column(self, feature: int) -> Floats | Ints:
        """A feature's numbers or codes, for every row."""

    def run(self, work: Pass, outcomes: Outcomes) -> Any:
        """The merged result of a pass."""


class MemorySource:
    resident = True

    def __init__(self, features: list[Feature], frame: Frame) -> None:
        self.features, self._frame, self._slots = features, frame, slots(features)

    def column(self, feature: int) -> Floats | Ints:
        part = self._frame.numbers if self.features[feature].levels is None else self._frame.codes
        return part[self._slots[feature]]

    def run(self, work: Pass, outcomes: Outcomes) -> Any:
        return work(self._frame, outcomes)


Share = tuple[int, Outcomes]
"""A part's number, with the outcomes of its rows."""


class PartedTable(Table):
    """A table too large to hold, which gives one whole column at a time, or some rows of every column."""

    resident = False

    @property
    @abstractmethod
    def parts(self) -> list[slice]:
        """The rows of each part."""

    @abstractmethod
    def part(self, number: int) -> Table:
        """One part. It reads columns only as they are asked for, and can be pickled."""

    def pieces(self) -> Iterator[tuple[slice, Table]]:
        return ((rows, self.part(number)) for number, rows in enumerate(self.parts))

    def map(self, read: Callable[[Table], Frame], work: Pass, shares: Sequence[Share]) -> Iterator[Any]:
        """The result of a pass on each part, in order. A cluster replaces this."""
        for number, outcomes in shares:
            yield work(read(self.part(number)), outcomes)


class PartedSource:
    resident = False

    def __init__(self, features: list[Feature], table: PartedTable) -> None:
        self.features, self._table = features, table
        self._read = functools.partial(_read_part, features)

    def column(self, feature: int) -> Floats | Ints:
        values: Floats | Ints = _typed(self.features[feature], self._table.column(self.features[feature].name))
        return values

    def run(self, work: Pass, outcomes: Outcomes) -> Any:
        shares = [
            (number, outcomes.take(rows))
            for number, rows in enumerate(self._table.parts)
            if outcomes.labels[rows].max(initial=GAP) > GAP
        ]
        return functools.reduce(work.merge, self._table.map(self._read, work, shares))


def _typed(feature: Feature, column: Column) -> Any:
    """Every cell in use was checked when the feature was typed, so what has no level is a gap."""
    if feature.levels is None:
        return feature.numbers(column)[0]
    codes = feature.codes(column)
    return np.where(codes < 0, len(feature.levels) - 1, codes)


def _read_part(features: list[Feature], part: Table) -> Frame:
    columns = part.columns([feature.name for feature in features])
    typed = [(feature, _typed(feature, column)) for feature, column in zip(features, columns, strict=True)]
    numbers = [values for feature, values in typed if feature.levels is None]
    codes = [values for feature, values in typed if feature.levels is not None]
    return Frame(numbers, codes, part.rows, gaps=any(np.isnan(values.min()) for values in numbers))
