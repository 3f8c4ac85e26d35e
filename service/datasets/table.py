"""Parquet files as one table, cut into parts that fit in memory."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from models.blocks.sources import PartedTable, Pass, Share
from models.features.feature import Frame
from models.parallel import spans
from models.tables.columns import Column
from models.tables.table import Table
from service.datasets.joining import join
from service.datasets.parquet import ParquetFile

_PARTS_IN_MEMORY = 8
_LARGEST_PART_BYTES = 256_000_000
_COLUMN_PIECE_ROWS = 2**20
_HELD_ROW_BYTES = 100  # A generous allowance for what a fit holds anyway: labels, folds and scores.


class Stretch(NamedTuple):
    """Consecutive rows of one file."""

    file: ParquetFile
    start: int
    rows: int


class Part(Table):
    def __init__(self, stretches: list[Stretch], memory: int) -> None:
        self._stretches, self._memory = stretches, memory
        self.rows = sum(stretch.rows for stretch in stretches)

    @property
    def names(self) -> list[str]:
        return self._stretches[0].file.names

    def column(self, name: str) -> Column:
        return self.columns([name])[0]

    def columns(self, names: Sequence[str]) -> list[Column]:
        pieces = [file.read(names, start, rows) for file, start, rows in self._stretches]
        if len(pieces) == 1:
            return pieces[0]
        return [join(name, (piece.pop(0) for piece in pieces), self._memory) for name in names]


class ParquetTable(PartedTable):
    """`memory` is what a fit may use. Parts are decoded anew on each pass, but for those that there is room for."""

    def __init__(self, files: list[ParquetFile], memory: int, least_parts: int = 1) -> None:
        self._files, self._memory = files, memory
        self.rows = sum(sum(file.groups) for file in files)
        row_bytes = max(8, *(file.row_bytes for file in files))
        most_rows = int(min(memory / _PARTS_IN_MEMORY, _LARGEST_PART_BYTES) / row_bytes)
        self._parts = [Part(part, memory) for part in cut(files, min(most_rows, -(-self.rows // least_parts)))]
        ends = list(itertools.accumulate((part.rows for part in self._parts), initial=0))
        self._spans = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self._room = min(memory / 4, memory / 2 - self.rows * _HELD_ROW_BYTES)
        self._kept: dict[tuple[object, int], Any] = {}

    @property
    def names(self) -> list[str]:
        return self._files[0].names

    @property
    def parts(self) -> list[slice]:
        return self._spans

    def part(self, number: int) -> Table:
        return self._parts[number]

    def column(self, name: str) -> Column:
        stretches = itertools.chain.from_iterable(cut(self._files, _COLUMN_PIECE_ROWS))
        return join(name, (file.read([name], start, rows)[0] for file, start, rows in stretches), self._memory)

    def map(self, read: Callable[[Table], Frame], work: Pass, shares: Sequence[Share]) -> Iterator[Any]:
        for number, outcomes in shares:
            yield work(self._decoded(read, number), outcomes)

    def _decoded(self, read: Callable[[Table], Frame], number: int) -> Any:
        if (read, number) in self._kept:
            return self._kept[read, number]
        frame = self._decode(read, self._parts[number])
        if self._spans[number].stop * 8 * len(self.names) <= self._room:
            self._kept[read, number] = frame
        return frame

    def _decode(self, read: Callable[[Table], Frame], part: Table) -> Any:
        return read(part)


def cut(files: list[ParquetFile], most_rows: int) -> Iterator[list[Stretch]]:
    """All rows, in order, in parts of at most so many. Only a row group that is larger than that is split."""
    part: list[Stretch] = []
    filled = 0
    for file in files:
        start = 0
        for rows in (span.stop - span.start for group in file.groups for span in spans(group, most_rows)):
            if part and filled + rows > most_rows:
                yield part
                part, filled = [], 0
            if part and part[-1].file is file:
                part[-1] = part[-1]._replace(rows=part[-1].rows + rows)
            else:
                part.append(Stretch(file, start, rows))
            start, filled = start + rows, filled + rows
    if part:
        yield part
